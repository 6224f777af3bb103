// The frames of windows. A target deals with each as it comes, or queues it in turn if the window is on a
// device, so they take effect in the order in which they were sent. Only the Puts and Replies of a mover come
// in any order.
#pragma once

#include <bit>
#include <cstdint>
#include <span>

#include "p2p/transfers.hpp"
#include "rma/lock_words.hpp"
#include "rma/update.hpp"
#include "route/frames.hpp"

namespace hawser::rma {

using Payload = std::span<const std::byte>;

namespace wire {

using route::FrameType;

// Names what an origin awaits: see pending_operations.hpp.
using PendingOperationId = p2p::TransferId;
inline constexpr PendingOperationId no_pending_operation = 0;

// The most that one frame reads atomically, and so the most that its target must copy.
inline constexpr std::size_t largest_fetch = 64 << 10;

struct Envelope {
    std::uint32_t window;  // The receiver's number for it.
    std::int32_t sender;   // A rank in it.
};

// The payload goes to consecutive bytes.
struct Put {
    static constexpr FrameType type = FrameType::window_put;
    transport::ShortHeader words() const {
        return {std::bit_cast<std::uint64_t>(envelope), static_cast<std::uint64_t>(offset)};
    }

    Envelope envelope;
    std::int64_t offset;
};

// A part of a description of a type map. The whole replaces the sender's last one for this window.
struct Layout {
    static constexpr FrameType type = FrameType::window_layout;
    Envelope envelope;
    std::int64_t offset;  // From the description's end, and so negative.
};

// Updates the section at `offset`, from `position` in its packed form, with the payload's whole
// elements. With a pending operation, the old values are sent back.
struct Change {
    static constexpr FrameType type = FrameType::window_change;
    Envelope envelope;
    std::int64_t offset;
    std::uint64_t position;
    PendingOperationId pending_operation;
    Update update;
    std::uint16_t laid_out;  // As the sender's last Layout says, if not 0.
};
static_assert(sizeof(Change) == 40);

struct Read {
    static constexpr FrameType type = FrameType::window_read;
    Envelope envelope;
    std::int64_t offset;
    std::uint64_t position;
    PendingOperationId pending_operation;
    std::uint64_t bytes;
    std::uint32_t laid_out;
    std::uint32_t atomic;
};

struct Reply {
    static constexpr FrameType type = FrameType::window_reply;
    PendingOperationId pending_operation;
    std::uint64_t position;
};

// In place of a reply: these bytes lie outside the window.
struct Refusal {
    static constexpr FrameType type = FrameType::window_refusal;
    PendingOperationId pending_operation;
    std::uint64_t bytes;
};

struct Signal {
    static constexpr FrameType type = FrameType::window_signal;
    enum class Kind : std::uint8_t {
        flush,
        unlock,   // A flush too.
        flushed,  // With the same serial.
        flushed_but_refused,
        lock,
        granted,
        denied,  // It would have to wait, perhaps for a member that has failed.
        posted,
        completed,
    };

    Envelope envelope;
    Kind kind;
    LockMode mode;
    std::array<std::uint8_t, 6> unused;
    std::uint64_t serial;
};

}  // namespace wire
}  // namespace hawser::rma
