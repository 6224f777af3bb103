// Every type of frame. A layer registers a handler for its own, so new ones bypass matching.
#pragma once

#include "transport/transport.hpp"

namespace hawser::route {

enum class FrameType : transport::FrameType {
    // Point to point: see p2p/wire.hpp.
    eager,
    eager_rest,
    rts,
    cts,
    chunk,
    put_done,
    withdraw,
    withdrawn,
    credit_grant,
    credit_return,
    probe,
    revoke,

    agreement_message,  // See comm/agreement_messages.hpp.
    region_put,         // See coll/rdma/region.hpp.
    check_note,         // See api/check/courier.hpp.

    // Windows: see rma/wire.hpp.
    window_put,
    window_change,
    window_read,
    window_reply,
    window_refusal,
    window_layout,
    window_signal,

    count,
};
static_assert(static_cast<std::size_t>(FrameType::count) <= transport::frame_type_count);

// A header is a plain struct that names its type. An empty one takes no bytes.
template <typename Header>
inline constexpr std::size_t header_bytes = std::is_empty_v<Header> ? 0 : sizeof(Header);

}  // namespace hawser::route
