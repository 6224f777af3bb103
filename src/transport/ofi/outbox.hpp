// Datagrams on their way out. What the provider has no room for waits here, in order for each peer.
#pragma once

#include <deque>
#include <string>
#include <utility>
#include <vector>

#include "base/services.hpp"
#include "group/peer.hpp"
#include "transport/ofi/device.hpp"

namespace hawser::transport::ofi {

// One module of a peer's, whose address the provider knows.
struct Contact {
    std::size_t buffers_held() const { return posted + filled.size(); }

    PeerId peer;
    std::string name;  // Its address as its own provider gave it.
    fi_addr_t address;
    std::uint32_t generation = 0;   // Grows with each write_off().
    std::size_t posted = 0;         // Sends of this generation that have yet to complete.
    std::size_t extra_buffers = 0;  // Buffers that it may hold beyond the usual number.
    Duration patience{};            // How long it may be without a buffer before it is allowed more.
    std::optional<Duration> starved_since{};  // Since when it has had no buffer and no completion.
    std::deque<Buffer*> filled{};             // Waiting for the provider to take them.
    std::deque<std::string> controls{};       // Short datagrams that have no buffer yet.
    std::optional<Duration> refused_since{};
    std::size_t injections_left = 0;  // Before a send must have a completion again.
    Duration no_rma_until{};          // After RMA has failed.
    bool connected = false;           // The provider has delivered something to it.
    bool listed = false;              // It is in the outbox's list of those with something waiting.
};

// A datagram that may not have arrived.
struct Loss {
    PeerId peer;
    std::uint64_t key;
    int error;
};

class Outbox {
public:
    Outbox(Services& services, Device& device) : services_(services), device_(device) {}

    std::size_t buffer_bytes() const { return device_.buffer_bytes(); }
    // Null is busy. Otherwise the caller fills it, and calls send().
    Buffer* take(Contact& contact);
    void send(Buffer& buffer);
    // Never busy, but it is dropped if many are waiting: only for what is repeated or can be missed.
    void send_control(Contact& contact, std::string control);

    // Stops counting what is posted to this peer, since after a failure it may never complete.
    void write_off(Contact& contact);

    void complete(Buffer& buffer, int error);
    // True if anything went out.
    bool retry();
    std::vector<Loss> take_losses() { return std::exchange(losses_, {}); }

    bool has_losses() const { return !losses_.empty(); }
    bool has_posted() const { return posted_ != 0; }
    bool has_waiting() const { return !waiting_.empty(); }

private:
    bool flush(Contact& contact);
    long post(Contact& contact, Buffer& buffer);
    void allow_more(Contact& contact);
    bool is_hopeless(Contact& contact);
    void release(Buffer& buffer, int error);

    Services& services_;
    Device& device_;
    std::size_t posted_ = 0;
    std::vector<Contact*> waiting_;
    std::vector<Loss> losses_;
};

}  // namespace hawser::transport::ofi
