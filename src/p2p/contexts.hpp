// The contexts in which this process matches messages.
#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <memory>
#include <vector>

#include "group/team.hpp"
#include "p2p/matcher.hpp"

namespace hawser::p2p {

class Contexts;

// Keeps one context open while it lives.
class Context {
public:
    Context(Context&& other) noexcept : owner_(std::exchange(other.owner_, nullptr)), id_(other.id_) {}
    Context& operator=(Context&&) = delete;
    ~Context();

    ContextId id() const { return id_; }

private:
    friend class Contexts;
    Context(Contexts& owner, ContextId id) : owner_(&owner), id_(id) {}

    Contexts* owner_;
    ContextId id_;
};

// An id is an index below a generation, so that a message that comes after its context has closed
// is dropped and not given to a later one. The lowest bits are left clear for a lane.
class Contexts {
public:
    Context open();
    void close(ContextId id);
    // Sees each matcher of a context that is being closed.
    void on_closing(FunctionRef<void(Matcher&)> listener) { on_closing_ = listener; }

    // Null if the context is not open.
    Matcher* find(ContextId id, Lane lane) {
        const std::uint32_t index = slot_index(id);
        if (index >= slots_.size() || slots_[index].id != id || !slots_[index].lanes) return nullptr;
        return &(*slots_[index].lanes)[static_cast<int>(lane)];
    }
    // The context must be open.
    Matcher& matcher(const Pattern& pattern) {
        return (*slots_[slot_index(pattern.context)].lanes)[static_cast<int>(pattern.lane)];
    }

    void for_each(FunctionRef<void(Matcher&)> visit);

private:
    using Lanes = std::array<Matcher, lane_count>;
    struct Slot {
        ContextId id;
        std::unique_ptr<Lanes> lanes;
    };

    static constexpr std::uint32_t generation_step = 1U << 26;
    static std::uint32_t slot_index(ContextId id) {
        return static_cast<std::uint32_t>(id) % generation_step / lane_count;
    }

    FunctionRef<void(Matcher&)> on_closing_;
    std::vector<Slot> slots_;
    std::deque<std::uint32_t> free_;  // Oldest first, which makes ids as slow to recur as they can be.
};

}  // namespace hawser::p2p
