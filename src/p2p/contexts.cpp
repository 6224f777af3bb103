#include "p2p/contexts.hpp"

#include <new>

namespace hawser::p2p {

Context::~Context() {
    if (owner_) owner_->close(id_);
}

Context Contexts::open() {
    constexpr std::size_t resting = 1024;  // With the 64 generations, an id recurs after 65,536 others.
    auto state = std::make_unique<ContextState>();
    if (free_.size() < resting) {
        if (slots_.size() * lane_count == generation_step) throw std::bad_alloc();
        slots_.push_back({static_cast<ContextId>(slots_.size() * lane_count), std::move(state)});
        return {*this, slots_.back().id, *slots_.back().state};
    }
    Slot& slot = slots_[free_.front()];
    free_.pop_front();
    slot = {static_cast<ContextId>(static_cast<std::uint32_t>(slot.id) + generation_step), std::move(state)};
    return {*this, slot.id, *slot.state};
}

void Contexts::close(ContextId id) {
    if (on_closing_)
        for (Matcher& matcher : slots_[slot_index(id)].state->lanes) on_closing_(matcher);
    slots_[slot_index(id)].state.reset();
    free_.push_back(slot_index(id));
}

Refusal Contexts::refusal(ContextId id, Lane lane) const {
    const ContextState* state = find(id);
    return state ? state->refusal(lane) : Refusal{};
}

void Contexts::for_each(FunctionRef<void(ContextId, ContextState&)> visit) {
    for (const Slot& slot : slots_)
        if (slot.state) visit(slot.id, *slot.state);
}

}  // namespace hawser::p2p
