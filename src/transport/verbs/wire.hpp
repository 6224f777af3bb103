// What verbs modules say to each other: datagrams that make and end connections, and the segments
// that travel on those.
#pragma once

#include <array>
#include <cstdint>

#include "transport/family.hpp"
#include "transport/verbs/port.hpp"

namespace hawser::transport::verbs {

// Changes with the wire format. It also keeps apart hosts of different byte orders.
inline constexpr std::uint64_t magic = 0x3330'6272'6576'7768;
inline constexpr std::uint32_t family_number = 1;  // See RemoteMemory.

// A step of job/handshake.hpp, with the sender's queue pair. The confirmation is no datagram: it is the
// first segment of the one connection that the dialler keeps.
struct Datagram {
    using Kind = job::Handshake::Step;

    std::uint64_t magic;
    Call call;
    job::Handshake::Message message;
    Kind kind;
    std::array<std::uint8_t, 3> unused;
    std::uint32_t from_pair;
    PortCard from;
};
static_assert(sizeof(Datagram) == 192);

// A packet is cut into `data` and `read_request` segments, of which the first has its head. The other kinds
// may come between those.
struct Segment {
    enum class Kind : std::uint8_t {
        proof,
        data,           // The next bytes of the body.
        read_request,   // A ReadRequest of them, to be read in place. Nothing of a packet follows until:
        taken,          // `amount` of those bytes have been read. The rest of the body must be sent.
        ring_granted,   // A RemoteRegion, into which small segments may be written.
        ring_recalled,  // Its owner is going to sleep, or has a busier peer.
        ring_returned,
        ping,  // Only what every segment carries. To send it tests the path.
    };

    std::uint32_t serial;  // Puts those in the ring in order with the others.
    Kind kind;
    std::uint8_t head_bytes;
    std::uint16_t ring_slots_read;  // By the sender of this, ever, modulo 2^16.
    std::uint32_t amount;           // In a packet's first segment, the length of its body.
    std::uint32_t payload_bytes;    // After the head.
};
static_assert(sizeof(Segment) == 16);

struct RemoteRegion {
    std::uint64_t address;
    std::uint32_t key;
    std::uint32_t bytes;
};

template <typename T>
std::span<const std::byte> bytes_of(const T& value) {
    return std::as_bytes(std::span(&value, 1));
}

}  // namespace hawser::transport::verbs
