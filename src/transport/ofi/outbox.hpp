// Datagrams on their way out. What the provider has no room for waits here, in order for each peer.
#pragma once

#include <deque>
#include <string>
#include <utility>
#include <vector>

#include "base/services.hpp"
#include "group/peer.hpp"
#include "transport/ofi/port.hpp"

namespace hawser::transport::ofi {

// A peer whose address the provider knows.
struct Contact {
    std::size_t buffers_held() const { return posted + filled.size(); }

    PeerId peer;
    fi_addr_t address;
    std::uint32_t era = 0;      // Counts write-offs.
    std::size_t posted = 0;     // In this era.
    std::size_t overdraft = 0;  // Buffers that it may hold beyond the usual number.
    Duration patience{};
    std::optional<Duration> starved_since{};
    std::deque<Buffer*> filled{};
    std::deque<std::string> notes{};  // Short datagrams that have no buffer yet.
    std::optional<Duration> refused_since{};
    bool listed = false;  // Among those that have something waiting.
};

// A datagram that may not have arrived.
struct Loss {
    PeerId peer;
    std::uint64_t key;
    int error;
};

class Outbox {
public:
    Outbox(Services& services, Port& port) : services_(services), port_(port) {}

    std::size_t buffer_bytes() const { return port_.buffer_bytes(); }
    // Null is busy. Otherwise the caller fills it, and calls send().
    Buffer* take(Contact& contact);
    void send(Buffer& buffer);
    // Never busy, but it is dropped if many are waiting: only for what is repeated or can be missed.
    void send_note(Contact& contact, std::string note);

    // After a failure, what is posted to this peer may never complete.
    void write_off(Contact& contact);

    void complete(const Completion& completion);
    // True if anything went out.
    bool retry();
    std::vector<Loss> take_losses() { return std::exchange(losses_, {}); }

    bool has_losses() const { return !losses_.empty(); }
    bool has_posted() const { return posted_ != 0; }
    bool has_waiting() const { return !waiting_.empty(); }

private:
    bool flush(Contact& contact);
    void relieve(Contact& contact);
    bool is_hopeless(Contact& contact);
    void release(Buffer& buffer, int error);

    Services& services_;
    Port& port_;
    std::size_t posted_ = 0;
    std::vector<Contact*> waiting_;
    std::vector<Loss> losses_;
};

}  // namespace hawser::transport::ofi
