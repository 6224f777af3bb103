// What goes into a datagram.
//
// The hello and the answer of job/handshake.hpp are datagrams of their own. A rail's key is taken from the
// proof of the confirmation, so the dialler confirms by sending the rail's first segment, its opening.
#pragma once

#include <cstdint>
#include <string>

#include "transport/family.hpp"

namespace hawser::transport::ofi {

// Changes with the wire format. It also keeps apart hosts of different byte orders.
inline constexpr std::uint64_t magic = 0x3330'6966'6f77'6168;
inline constexpr std::uint32_t family_number = 2;  // See RemoteMemory.
// Every datagram's length is a multiple of this, so each is aligned in a buffer that holds many.
inline constexpr std::size_t datagram_alignment = 8;

enum class Kind : std::uint8_t {
    hello,
    answer,
    reset,  // The sender has no such rail.
    // The rest are numbered, and are heard in that order.
    opening,
    start,  // A packet's head, and as much of its body as fits.
    more,
    read_request,  // In place of either: a ReadRequest for the next bytes of the body. See remote_read.hpp.
    taken,         // The answer, whose `body_bytes` says how many were read.
    ping,          // It tests the path, and its number and its answer's show up a datagram that was lost.
    pong,
    end,  // A gentle close.
};

struct Segment {
    std::uint64_t key;  // The rail's, which nobody else can guess; or before there is one, `magic`.
    PeerId alias;       // What the receiver calls the sender; or before there is a rail, the reverse.
    std::uint32_t number;
    std::uint32_t body_bytes;
    std::uint8_t head_bytes;
    Kind kind;
    std::uint8_t module;   // The sender's.
    std::uint8_t padding;  // At the datagram's end.
};
static_assert(sizeof(Segment) == 24);

// Follows the segment of a hello or an answer. The sender's address follows it, so a callee needs no card.
struct Greeting {
    Call call;
    job::Handshake::Message message;
};

template <typename... Parts>
std::string joined(const Parts&... parts) {
    std::string bytes;
    (bytes.append(reinterpret_cast<const char*>(&parts), sizeof parts), ...);
    return bytes;
}

}  // namespace hawser::transport::ofi
