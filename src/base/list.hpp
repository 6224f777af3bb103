// An intrusive list: joining and leaving never allocate, and an item can leave without its list.
#pragma once

namespace hawser {

// `Tag` tells apart the links of an item that is on several lists at once.
template <typename Tag = void>
class Link {
public:
    Link() = default;
    Link(Link&&) = delete;
    ~Link() { unlink(); }

    bool linked() const { return next_ != nullptr; }
    void unlink() {
        if (!next_) return;
        next_->previous_ = previous_;
        previous_->next_ = next_;
        next_ = nullptr;
    }

private:
    template <typename, typename>
    friend class List;

    Link* next_ = nullptr;
    Link* previous_ = nullptr;
};

template <typename T, typename Tag = void>
class List {
public:
    List() { head_.next_ = head_.previous_ = &head_; }
    ~List() {
        while (!empty()) head_.next_->unlink();
    }

    bool empty() const { return head_.next_ == &head_; }
    T* first() const { return item(head_.next_); }
    T* after(const T& current) const { return item(static_cast<const Link<Tag>&>(current).next_); }

// g++ 12 cannot see that an item on the stack leaves the list as it is destroyed.
#pragma GCC diagnostic push
#if !defined(__clang__) && __GNUC__ >= 12
#pragma GCC diagnostic ignored "-Wdangling-pointer"
#endif
    void push_back(T& added) {
        Link<Tag>& link = added;
        link.next_ = &head_;
        link.previous_ = head_.previous_;
        head_.previous_->next_ = &link;
        head_.previous_ = &link;
    }
#pragma GCC diagnostic pop

    T* pop_front() {
        T* front = first();
        if (front) head_.next_->unlink();
        return front;
    }

private:
    T* item(Link<Tag>* link) const { return link == &head_ ? nullptr : static_cast<T*>(link); }

    Link<Tag> head_;
};

}  // namespace hawser
