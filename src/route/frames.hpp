// Every type of frame. A layer registers a handler for its own, so new ones bypass matching.
#pragma once

#include "transport/transport.hpp"

namespace hawser::route {

enum class FrameType : transport::FrameType {
    // Point to point: see p2p/wire.hpp.
    eager,
    eager_rest,
    offer,
    grant,
    chunk,
    placed,
    fetched,
    withdraw,
    withdrawn,
    lend,
    refund,
    probe,

    count,
};
static_assert(static_cast<std::size_t>(FrameType::count) <= transport::frame_type_count);

// A header is a plain struct that names its type. An empty one takes no bytes.
template <typename Header>
inline constexpr std::size_t header_bytes = std::is_empty_v<Header> ? 0 : sizeof(Header);

}  // namespace hawser::route
