// A rail made of datagrams: packets are cut into numbered segments, and put together again in order.
#pragma once

#include <array>
#include <map>
#include <vector>

#include "transport/ofi/outbox.hpp"
#include "transport/ofi/wire.hpp"

namespace hawser::transport::ofi {

class Connection;

class ConnectionOwner {
public:
    // The dialler has shown that it has the key. The owner starts or closes the connection.
    virtual void on_proved(Connection& connection) = 0;
    // resume() must be called until it has nothing more to do.
    virtual void on_busy(Connection& connection) = 0;
    // It may still be running, so it must live until the next poll.
    virtual void on_closed(Connection& connection) = 0;

protected:
    ~ConnectionOwner() = default;
};

class Connection final : public Rail {
public:
    struct Terms {
        std::uint64_t key;
        PeerId alias;  // What the peer calls this process.
        RailIdentity identity;
    };

    Connection(ConnectionOwner& owner, Outbox& outbox, Contact& contact, const Clock& clock,
               const Terms& terms);
    virtual ~Connection() = default;

    const RailIdentity& identity() const override { return terms_.identity; }
    bool idle() const override { return !sending_; }
    void send(const Packet& packet) override;
    void close(Parting parting) override;

    std::uint64_t key() const { return terms_.key; }
    PeerId peer() const { return contact_.peer; }
    bool started() const { return listener_ != nullptr; }
    void start(RailListener& listener) { listener_ = &listener; }

    // True if it got anywhere.
    bool resume();
    void hear(const Segment& segment, std::span<const std::byte> rest);
    void fail(std::string_view reason);

private:
    using Bytes = std::span<const std::byte>;
    using HeadRoom = std::array<std::byte, largest_packet_head>;

    struct Early {
        Segment segment;
        std::vector<std::byte> rest;
    };

    Segment next_segment(Kind kind);
    bool cut();
    void hear_close();
    void keep(const Segment& segment, Bytes rest);
    bool hear_in_order(const Segment& segment, Bytes rest);
    bool hear_start(const Segment& segment, Bytes rest);
    bool hear_more(Bytes part);

    ConnectionOwner& owner_;
    Outbox& outbox_;
    Contact& contact_;
    const Clock& clock_;
    Terms terms_;
    RailListener* listener_ = nullptr;
    bool closed_ = false;
    bool far_end_closed_ = false;

    std::uint32_t segments_sent_ = 0;
    bool sending_ = false;
    Kind next_kind_ = Kind::start;
    HeadRoom outgoing_head_{};
    Packet unsent_;

    std::uint32_t segments_heard_ = 0;
    std::map<std::uint32_t, Early> early_;
    std::size_t early_bytes_ = 0;
    Duration gap_began_{};
    HeadRoom incoming_head_{};
    std::size_t incoming_head_bytes_ = 0;
    std::span<std::byte> body_;  // Of a packet that is arriving in parts.
    std::size_t body_arrived_ = 0;
    std::vector<std::byte> spill_;
};

}  // namespace hawser::transport::ofi
