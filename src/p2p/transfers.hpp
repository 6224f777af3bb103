// Finds a request from the id that its peer quotes. An id is an index below a serial number, so a
// stale or made-up one finds nothing.
#pragma once

#include <vector>

#include "p2p/request.hpp"

namespace hawser::p2p {

template <typename T>
class Transfers {
public:
    // The two bits above an id are left for telling kinds of bulk apart.
    static constexpr TransferId id_limit = TransferId{1} << 62;

    bool empty() const { return free_.size() == slots_.size(); }

    TransferId add(PeerId peer, T& request) {
        if (free_.empty()) {
            free_.push_back(slots_.size());
            slots_.push_back({free_.back(), nullptr, peer});
        }
        Slot& slot = slots_[free_.back()];
        free_.pop_back();
        slot = {(slot.id + serial_step) % id_limit, &request, peer};
        return slot.id;
    }

    T* find(PeerId peer, TransferId id) const {
        const std::size_t index = id % serial_step;
        return index < slots_.size() && slots_[index].id == id && slots_[index].peer == peer
                   ? slots_[index].request
                   : nullptr;
    }

    void remove(TransferId id) {
        slots_[id % serial_step].request = nullptr;
        free_.push_back(id % serial_step);
    }

    std::vector<T*> all() const {
        std::vector<T*> found;
        for (const Slot& slot : slots_)
            if (slot.request) found.push_back(slot.request);
        return found;
    }

    std::vector<T*> with(PeerId peer) const {
        std::vector<T*> found;
        for (const Slot& slot : slots_)
            if (slot.request && slot.peer == peer) found.push_back(slot.request);
        return found;
    }

private:
    struct Slot {
        TransferId id;
        T* request;
        PeerId peer;
    };

    static constexpr TransferId serial_step = TransferId{1} << 28;

    std::vector<Slot> slots_;
    std::vector<TransferId> free_;
};

}  // namespace hawser::p2p
