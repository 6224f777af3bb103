// The headers of point-to-point frames.
//
// Eager:       Eager, then EagerRest until it is all there.
// Rendezvous:  Rts (request to send), answered by Cts (clear to send) once a receive has matched. The sender
//              puts the bytes that this asks for, which come as Chunks or are followed by PutDone. A receiver
//              that gets the message itself does so first, and then asks for none.
// Credits:     CreditGrant, whenever the receiver likes. One that is a recall is answered with CreditReturn.
#pragma once

#include <bit>
#include <cstdint>

#include "p2p/request.hpp"
#include "route/frames.hpp"

namespace hawser::p2p::wire {

using route::FrameType;

struct Envelope {
    static Envelope of(const Address& address) {
        return {static_cast<std::uint32_t>(address.context) + static_cast<std::uint32_t>(address.lane),
                address.source, address.tag};
    }
    ContextId context() const { return static_cast<ContextId>(context_and_lane / lane_count * lane_count); }
    Lane lane() const { return static_cast<Lane>(context_and_lane % lane_count); }
    // The source without its label.
    std::int32_t rank() const {
        const bool labelled = lane() == Lane::collective || lane() == Lane::bridge;
        return labelled ? source & ((1 << rank_bits) - 1) : source;
    }

    std::uint32_t context_and_lane;
    std::int32_t source;
    std::int32_t tag;
};

struct Eager {
    static constexpr FrameType type = FrameType::eager;

    // Its own bytes. Compilers would take a bit_cast through memory, and stall there.
    transport::ShortHeader words() const {
        static_assert(std::endian::native == std::endian::little);
        const auto join = [](std::uint32_t low, std::uint32_t high) {
            std::uint64_t wide = high;
            asm("" : "+r"(wide));  // Or GCC may spill 32 bits and reload 64, which stalls in the same way.
            return wide << 32 | low;
        };
        return {join(envelope.context_and_lane, envelope.source), join(envelope.tag, bytes)};
    }

    Envelope envelope;
    std::uint32_t bytes;
};
static_assert(sizeof(Eager) == 16, "40 bytes of payload must share the flag's cache line");

// Nothing comes between the frames of one eager message but bulk.
struct EagerRest {
    static constexpr FrameType type = FrameType::eager_rest;
};

// A small synchronous message comes whole with its RTS, and its CTS is empty. So does an
// uncredited one that takes no more room at the receiver than its envelope alone. Any other RTS has the key
// of the sender's buffer as its payload, or the memory::Export of one on a device.
inline constexpr std::size_t free_payload = 48;
struct Rts {
    static constexpr FrameType type = FrameType::rts;
    Envelope envelope;
    Uncredited uncredited;
    std::uint64_t bytes;
    TransferId send;
};

struct Cts {
    static constexpr FrameType type = FrameType::cts;
    TransferId send;
    TransferId receive;
    std::uint64_t bytes;
    transport::Key key;
};

struct Chunk {
    static constexpr FrameType type = FrameType::chunk;
    TransferId receive;
    std::uint64_t offset;
};

struct PutDone {
    static constexpr FrameType type = FrameType::put_done;
    TransferId receive;
    std::uint64_t bytes;
};

// Asks for an RTS back. If a receive has matched it, its CTS is the only answer.
struct Withdraw {
    static constexpr FrameType type = FrameType::withdraw;
    Envelope envelope;
    std::uint32_t unused;
    TransferId send;
};

struct Withdrawn {
    static constexpr FrameType type = FrameType::withdrawn;
    TransferId send;
    std::uint64_t fault;  // If there is one, nobody asked: the receiver's lane is refused.
};

struct Revoke {
    static constexpr FrameType type = FrameType::revoke;
    ContextId context;
    std::uint32_t unused;
};

inline constexpr std::uint64_t most_credit = std::uint64_t{1} << 48;

struct CreditGrant {
    static constexpr FrameType type = FrameType::credit_grant;
    static constexpr std::uint64_t beyond_opening = 1;  // No message costs so little.

    std::uint64_t amount;
    // Unless 0, a CreditReturn is due. It has the credit `beyond_opening`, or else all of it if there is at
    // least this much.
    std::uint64_t recall;
};

struct CreditReturn {
    static constexpr FrameType type = FrameType::credit_return;
    std::uint64_t amount;
};

// An ask is answered with edges, and then an end. See stall_probe.hpp for the first six kinds, and
// activity_reporter.hpp for the rest.
struct Probe {
    static constexpr FrameType type = FrameType::probe;
    enum class Kind : std::uint32_t {
        ping,
        pong,
        ask,
        first_edge,
        further_edge,
        report_end,
        activity_ask,
        activity_edge,
        activity_end,
    };
    Kind kind;
    std::uint32_t want = 0;   // In an edge, a Want. In an activity_end, an Activity.
    std::uint64_t stall = 0;  // The sender's, or in an edge the helper's.
    std::uint64_t echo = 0;   // In a pong, the ping's stall.
    ProcessName helper{};
};

}  // namespace hawser::p2p::wire
