// A value for each peer in use, so that memory follows those and not the job's size. It is a hash table with
// open addressing, since every message looks here. Adding a peer moves the values, and none is ever removed.
#pragma once

#include <utility>
#include <vector>

#include "group/peer.hpp"

namespace hawser {

template <typename Value>
class PeerMap {
public:
    const Value* find(PeerId peer) const {
        for (std::size_t place = home_of(peer);; place = (place + 1) & (slots_.size() - 1)) {
            if (slots_[place].peer == peer) [[likely]]
                return &slots_[place].value;
            if (slots_[place].peer == PeerId::none) return nullptr;
        }
    }
    Value* find(PeerId peer) { return const_cast<Value*>(std::as_const(*this).find(peer)); }

    // For a peer that has no value yet.
    [[gnu::noinline]] Value& add(PeerId peer, Value value) {
        if (2 * (count_ + 1) > slots_.size()) {
            std::vector<Slot> old = std::exchange(slots_, std::vector<Slot>(2 * slots_.size()));
            --shift_;
            for (Slot& slot : old)
                if (slot.peer != PeerId::none) vacancy_for(slot.peer) = std::move(slot);
        }
        ++count_;
        return (vacancy_for(peer) = {peer, std::move(value)}).value;
    }

private:
    struct Slot {
        PeerId peer = PeerId::none;
        Value value{};
    };
    static constexpr int first_bits = 3;

    // Fibonacci hashing, which spreads evenly spaced ranks too.
    std::size_t home_of(PeerId peer) const {
        return static_cast<std::uint32_t>(peer) * 0x9e3779b9U >> shift_;
    }
    Slot& vacancy_for(PeerId peer) {
        std::size_t place = home_of(peer);
        while (slots_[place].peer != PeerId::none) place = (place + 1) & (slots_.size() - 1);
        return slots_[place];
    }

    std::vector<Slot> slots_ = std::vector<Slot>(1 << first_bits);
    int shift_ = 32 - first_bits;
    std::size_t count_ = 0;
};

}  // namespace hawser
