#include "p2p/buffered.hpp"

namespace hawser::p2p {

// A message, which takes up room in the buffer until it has been sent.
class SendBuffer::Copy final : public Counted {
public:
    Copy(SendBuffer& budget, datatype::PackedCopy copy) : data(std::move(copy)), budget_(&budget) {
        place_.send = &request;
        request.on_done = decltype(request.on_done)::to<&Copy::give_room_back>(*this);
        budget.room_ -= data.buffer().bytes;
        budget.queue_.push_back(place_);
    }

    void give_room_back(Request&) {
        budget_->room_ += std::exchange(data, {}).buffer().bytes;
        place_.unlink();
        budget_->finish_flushes();
    }

    datatype::PackedCopy data;
    SendRequest request;

private:
    Ref<SendBuffer> budget_;
    Queued place_;
};

void SendBuffer::send(Messenger& messenger, DetachedRequests& detached, const Address& address,
                      datatype::PackedCopy data) {
    const Ref<Copy> copy = make_ref<Copy>(*this, std::move(data));
    try {
        messenger.send(copy->request, address, copy->data.buffer());
    } catch (...) {
        copy->give_room_back(copy->request);  // The send has not begun.
        throw;
    }
    detached.add(messenger.services().progress, copy->request, copy);
}

void SendBuffer::finish_flushes() {
    while (!queue_.empty() && queue_.first()->flush) queue_.pop_front()->flush->finish();
}

void SendBuffer::Flush::start() {
    if (!buffer_) return;
    begin();
    place_.flush = this;
    buffer_->queue_.push_back(place_);
    buffer_->finish_flushes();
}

void SendBuffer::Flush::describe(Awaited& awaited) const {
    if (!place_.linked()) return;
    const List<Queued>& queue = buffer_->queue_;
    for (const Queued* entry = queue.first(); entry != &place_; entry = queue.after(*entry))
        if (entry->send) awaited.add(*entry->send);
}

}  // namespace hawser::p2p
