#include "p2p/awaited.hpp"

#include <algorithm>

namespace hawser::p2p {
namespace {

template <typename T>
void make_set(std::vector<T>& items) {
    std::sort(items.begin(), items.end());
    items.erase(std::unique(items.begin(), items.end()), items.end());
}

}  // namespace

void Awaited::add(const Pattern& pattern, const Group* senders) {
    if (pattern.peer != PeerId::none) return add(pattern.peer, Want::message);
    if (!senders) return;
    Need& need = needs_.emplace_back();
    for (int rank = 0; rank < senders->size(); ++rank) need.emplace_back((*senders)[rank], Want::message);
}

void Awaited::add(const ReceiveRequest& request, const Group* senders) {
    if (request.linked()) add(request.pattern_, senders);
}

void Awaited::add(const SendRequest& request) {
    if (request.done() || request.stage_ != SendRequest::Stage::awaiting_grant) return;
    add(request.address_.peer, request.starved_ == Starved::no ? Want::receive : Want::credit);
}

// None of them ends unless its own first need is met.
void Awaited::add_first_of(std::size_t count, FunctionRef<bool(std::size_t, Awaited&)> describe) {
    std::vector<Awaited> several;
    for (std::size_t index = 0; index < count; ++index) {
        Awaited one;
        if (!describe(index, one)) continue;
        if (one.needs_.empty()) return;
        if (several.empty() || several.back() != one) several.push_back(std::move(one));
    }
    Need any;
    for (const Awaited& one : several) {
        stage_ += one.stage_;
        any.insert(any.end(), one.needs_.front().begin(), one.needs_.front().end());
    }
    if (several.size() == 1)
        needs_.insert(needs_.end(), several.front().needs_.begin(), several.front().needs_.end());
    else if (!any.empty())
        needs_.push_back(std::move(any));
}

void Awaited::tidy() {
    for (Need& need : needs_) make_set(need);
    make_set(needs_);
}

}  // namespace hawser::p2p
