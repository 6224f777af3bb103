#include "p2p/contexts.hpp"

#include <new>

namespace hawser::p2p {

Context::~Context() {
    if (owner_) owner_->close(id_);
}

Context Contexts::open() {
    constexpr std::size_t resting = 1024;  // With the 64 generations, an id recurs after 65,536 others.
    auto lanes = std::make_unique<Lanes>();
    if (free_.size() < resting) {
        if (slots_.size() * lane_count == generation_step) throw std::bad_alloc();
        slots_.push_back({static_cast<ContextId>(slots_.size() * lane_count), std::move(lanes)});
        return {*this, slots_.back().id};
    }
    Slot& slot = slots_[free_.front()];
    free_.pop_front();
    slot = {static_cast<ContextId>(static_cast<std::uint32_t>(slot.id) + generation_step), std::move(lanes)};
    return {*this, slot.id};
}

void Contexts::close(ContextId id) {
    if (on_closing_)
        for (Matcher& matcher : *slots_[slot_index(id)].lanes) on_closing_(matcher);
    slots_[slot_index(id)].lanes.reset();
    free_.push_back(slot_index(id));
}

void Contexts::for_each(FunctionRef<void(Matcher&)> visit) {
    for (const Slot& slot : slots_)
        if (slot.lanes)
            for (Matcher& matcher : *slot.lanes) visit(matcher);
}

}  // namespace hawser::p2p
