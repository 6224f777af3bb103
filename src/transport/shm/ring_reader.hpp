// The receiving end of one pair's ring.
#pragma once

#include <bit>

#include "transport/shm/segment.hpp"
#include "transport/shm/waker.hpp"
#include "transport/transport.hpp"

namespace hawser::transport::shm {

class RingReader {
public:
    RingReader(const Segment& segment, int from, int to, PeerId peer, const Inbox& inbox, const Waker& waker)
        : ring_(segment.ring(from, to)),
          pool_(segment.pool(from)),
          writer_(segment.mailbox(from)),
          inbox_(inbox),
          waker_(waker),
          peer_(peer) {}

    // One frame at a time, so that a wait ends at its own message and leaves the next ones in the
    // ring, where their receives can take them without another copy.
    [[gnu::always_inline]] bool deliver_one() {
        const Line& line = ring_.lines[position_ % Ring::capacity];
        // Pairs with the release in RingWriter::commit().
        const auto marker = std::bit_cast<Marker>(line.marker.load(std::memory_order_acquire));
        if (marker.stamp != Ring::stamp(position_)) return false;
        const std::byte* header = reinterpret_cast<const std::byte*>(&line) + sizeof(Marker);
        const bool pooled = marker.pool_line != Marker::in_ring;
        const std::byte* payload =
            pooled ? pool_ + marker.pool_line * cache_line : header + marker.header_bytes;
        inbox_.handlers[marker.type % frame_type_count](
            {peer_, {header, marker.header_bytes}, {payload, marker.payload_bytes}});
        position_ += marker.lines;
        if (pooled || position_ - released_ >= release_interval) release();
        return true;
    }

    // Everything that was in the ring when this was called, and perhaps more.
    void deliver_all() {
        for (std::uint32_t frames = 0; frames < Ring::capacity && deliver_one(); ++frames) {
        }
    }

    bool watched() const { return watched_; }
    void set_watched(bool watched) {
        watched_ = watched;
        ring_.watched.store(watched, std::memory_order_release);  // Pairs with RingWriter::commit().
    }

    // Whether anything has arrived since this was last asked.
    bool was_used() { return std::exchange(reviewed_, position_) != position_; }

private:
    // A writer that waits for room polls `consumed`, so each store to it can cost a transfer.
    static constexpr std::uint32_t release_interval = Ring::capacity / 8;

    void release() {
        released_ = position_;
        ring_.consumed.store(position_, std::memory_order_release);  // Pairs with RingWriter::catch_up().
        waker_.wake_if(writer_, Mailbox::wants_space);
    }

    Ring& ring_;
    const std::byte* pool_;
    Mailbox& writer_;
    const Inbox& inbox_;
    const Waker& waker_;
    PeerId peer_;
    std::uint32_t position_ = 0;
    std::uint32_t released_ = 0;
    std::uint32_t reviewed_ = 0;
    bool watched_ = false;
};

}  // namespace hawser::transport::shm
