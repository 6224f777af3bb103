// One rail's RMA accesses. Each is cut into operations, which may complete in any order, and the accesses
// end in the order in which they came.
#pragma once

#include <deque>
#include <optional>

#include "transport/ofi/initiator.hpp"

namespace hawser::transport::ofi {

class AccessQueue {
public:
    struct Access {
        RdmaAccess wanted;
        std::span<const std::byte> around;  // See Registry::pin_front().
        bool for_packet = false;            // It reads the body of the arriving packet.
        std::size_t cut = 0;                // Bytes that have operations.
        std::size_t in_place = 0;           // Bytes that have moved with no copy.
        int error = 0;
    };

    AccessQueue(Services& services, Device& device, Initiator& initiator, const Contact& contact)
        : services_(services), device_(device), initiator_(initiator), contact_(contact) {}
    AccessQueue(AccessQueue&&) = delete;
    ~AccessQueue() { clear(); }

    bool empty() const { return accesses_.empty(); }
    void add(const Access& access);
    // Posts what it can.
    void advance();
    // The oldest access, if it has ended.
    std::optional<Access> take_ended();
    // Afterwards the provider touches none of their memory.
    void clear();

private:
    // Memory that is short, or cannot be registered, is copied through a buffer.
    struct Part : Operation {
        std::span<std::byte> local;
        Pin pin;
        Buffer* bounce = nullptr;
        bool last = false;
    };

    bool cut(Access& access);
    void release(Part& part);

    Services& services_;
    Device& device_;
    Initiator& initiator_;
    const Contact& contact_;
    std::deque<Access> accesses_;
    std::size_t whole_ = 0;  // The accesses, from the oldest on, that have been cut to their ends.
    std::deque<Part> parts_;
    std::optional<Duration> refused_since_;
};

}  // namespace hawser::transport::ofi
