// The one reliable, ordered way to a peer, over whichever of its rails is best.
#pragma once

#include <cstring>
#include <optional>
#include <vector>

#include "route/frames.hpp"
#include "route/outgoing.hpp"

namespace hawser::route {

class Channel : public Link<Channel> {
public:
    explicit Channel(PeerId peer) : peer_(peer) {}

    PeerId peer() const { return peer_; }
    bool failed() const { return rail_ == nullptr; }
    // Whether it crosses a network, where bulk goes by Endpoint::send_bulk().
    bool remote() const { return remote_; }
    // Whether a frame sent now would keep its place in the order, with nothing parked before it.
    bool clear() const { return rail_ && ordered_.empty(); }

    // Sends one frame with as much of `payload_bytes` as fits, which `fill(to, bytes)` writes in
    // place. Returns that amount, or nothing when busy. Only for a clear channel, or from issue().
    template <typename Header, typename Fill>
    [[nodiscard]] std::optional<std::size_t> send(const Header& header, std::size_t payload_bytes,
                                                  Fill&& fill) {
        static_assert(header_bytes<Header> <= transport::largest_header && header_bytes<Header> % 8 == 0);
        const transport::Slot slot = rail_->reserve(header_bytes<Header>, payload_bytes);
        if (slot.busy()) return std::nullopt;
        fill(slot.payload, slot.payload_bytes);
        // The header shares a line with the flag that the receiver polls, so it is written last.
        std::memcpy(slot.header, &header, header_bytes<Header>);
        rail_->commit(static_cast<transport::FrameType>(Header::type));
        return slot.payload_bytes;
    }

    template <typename Header>
    Posting send(const Header& header) {
        return send(header, 0, [](std::byte*, std::size_t) {}) ? Posting::done : Posting::busy;
    }

    // For `fill` to ask.
    bool slot_is_cached() const { return rail_->slot_is_cached(); }

    // See Endpoint::send_short().
    template <typename Header>
    [[nodiscard]] bool send_short(const Header& header, const std::byte* payload, std::size_t bytes) {
        return rail_->send_short(static_cast<transport::FrameType>(Header::type), header.words(), payload,
                                 bytes);
    }

    // For bulk copies that need no frames. The channel must not have failed.
    transport::Endpoint& bulk_rail() { return *rail_; }

private:
    friend class Router;

    struct Rail {
        transport::Transport* transport;
        transport::Endpoint* endpoint;
    };

    transport::Endpoint* rail_ = nullptr;
    List<Outgoing, Outgoing> ordered_;
    List<Outgoing, Outgoing> bulk_;
    std::vector<Rail> rails_;  // Best first.
    PeerId peer_;
    bool remote_ = false;
};

}  // namespace hawser::route
