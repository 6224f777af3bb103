// The one reliable way to a peer: ordered frames, and the mover that may carry large ranges beside them.
#pragma once

#include <cstring>
#include <optional>

#include "route/frames.hpp"
#include "route/outgoing.hpp"

namespace hawser::route {

// What a move is for.
enum class Use : std::uint8_t {
    message,
    window,
    unattended_window,  // Its target has been slow to answer frames.
    reply,              // To a window's get.
    rdma,               // To or from a peer's registered memory.
};

// The sizes from which a mover is used, for a buffer that is contiguous and for one with gaps or on a device.
struct Rule {
    std::size_t contiguous, with_gaps;
};
inline constexpr std::size_t never = SIZE_MAX;

// The one table that chooses between a mover and frames, by the kind of the peer's mover and then by use.
// Below these sizes, a frame costs less than the system call that copies, or than awaiting stripes.
inline constexpr std::array<std::array<Rule, 5>, 2> move_rules{{
    {{{16 << 10, never}, {8 << 10, never}, {0, never}, {never, never}, {never, never}}},       // Copying.
    {{{0, 0}, {64 << 10, 64 << 10}, {64 << 10, 64 << 10}, {64 << 10, 64 << 10}, {0, never}}},  // Striping.
}};

// All of `buffer`, as a move whose frames have a Header: its two words are `name` and an offset.
template <typename Header>
transport::Move move_as(std::uint64_t name, std::uint64_t offset, const datatype::Buffer& buffer) {
    static_assert(sizeof(Header) == sizeof(transport::ShortHeader));
    return {.buffer = buffer,
            .offset = offset,
            .type = static_cast<transport::FrameType>(Header::type),
            .name = name};
}

class Channel : public Link<Channel> {
public:
    explicit Channel(PeerId peer) : peer_(peer) {}

    PeerId peer() const { return peer_; }
    bool failed() const { return endpoint_ == nullptr; }
    // Whether a frame sent now would keep its place in the order, with nothing parked before it.
    bool clear() const { return endpoint_ && ordered_.empty(); }
    transport::MoverKind mover_kind() const { return mover_kind_; }
    std::size_t eager_limit() const { return eager_limit_; }

    // Sends one frame with as much of `payload_bytes` as fits, which `fill(to, bytes)` writes in
    // place. Returns that amount, or nothing when busy. Only for a clear channel, or from issue().
    template <typename Header, typename Fill>
    [[nodiscard]] std::optional<std::size_t> send(const Header& header, std::size_t payload_bytes,
                                                  Fill&& fill, FrameType type = Header::type) {
        static_assert(header_bytes<Header> <= transport::largest_header && header_bytes<Header> % 8 == 0);
        const transport::Slot slot = endpoint_->reserve(header_bytes<Header>, payload_bytes);
        if (slot.busy()) return std::nullopt;
        fill(slot.payload, slot.payload_bytes);
        // The header shares a line with the flag that the receiver polls, so it is written last.
        std::memcpy(slot.header, &header, header_bytes<Header>);
        endpoint_->commit(static_cast<transport::FrameType>(type));
        return slot.payload_bytes;
    }
    template <typename Header>
    Posting send(const Header& header) {
        return send(header, 0, [](std::byte*, std::size_t) {}) ? Posting::done : Posting::busy;
    }
    // For a plain payload. See Endpoint::send_short().
    template <typename Header>
    [[nodiscard]] bool send_short(const Header& header, const datatype::Buffer& payload) {
        return endpoint_->send_short(static_cast<transport::FrameType>(Header::type), header.words(),
                                     host_address(payload), payload.bytes);
    }
    // For `fill` to call, with a part of a buffer.
    void stage(std::byte* to, const datatype::Buffer& from, std::size_t offset, std::size_t bytes) {
        bytes < smallest_staged ? from.read(offset, to, bytes) : mover_->stage(to, from, offset, bytes);
    }

    // Null where the buffer is to go as frames.
    transport::Mover* mover_for(Use use, const datatype::Buffer& buffer) const {
        if (failed()) return nullptr;
        const Rule& rule = move_rules[static_cast<int>(mover_kind_)][static_cast<int>(use)];
        return buffer.bytes >= (buffer.plain() ? rule.contiguous : rule.with_gaps) ? mover_ : nullptr;
    }
    // Sends a put that no mover took, until the channel is busy or `turn_bytes` have gone. Its `begin` moves
    // on.
    Posting send_as_frames(transport::Move& move, std::size_t turn_bytes = never) {
        const auto fill = [&](std::byte* to, std::size_t bytes) {
            stage(to, move.buffer, move.begin, bytes);
        };
        const std::size_t start = move.begin;
        while (move.begin != move.end && move.begin - start < turn_bytes) {
            const transport::ShortHeader header{move.name, move.offset + move.begin};
            const auto sent = send(header, move.end - move.begin, fill, static_cast<FrameType>(move.type));
            if (!sent) break;
            move.begin += *sent;
        }
        return move.begin == move.end ? Posting::done : move.begin == start ? Posting::busy : Posting::partly;
    }

private:
    friend class Router;

    static constexpr std::size_t smallest_staged = datatype::Buffer::shortest_by_lines;

    transport::Endpoint* endpoint_ = nullptr;
    List<Outgoing, Outgoing> ordered_;
    List<Outgoing, Outgoing> bulk_;
    std::size_t eager_limit_ = 0;
    transport::Mover* mover_ = nullptr;
    const transport::Transport* transport_ = nullptr;
    PeerId peer_;
    transport::MoverKind mover_kind_{};
};

}  // namespace hawser::route
