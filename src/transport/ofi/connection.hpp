// A rail made of datagrams: packets are cut into numbered segments, and put together again in order.
// A large body is read in place instead.
#pragma once

#include <array>
#include <map>
#include <vector>

#include "transport/ofi/access_queue.hpp"
#include "transport/ofi/wire.hpp"
#include "transport/remote_read.hpp"

namespace hawser::transport::ofi {

class Module;

class Connection final : public RailBase, public Link<Connection> {
public:
    // `alias` is what the peer calls this process.
    Connection(Module& module, Contact& contact, std::uint64_t key, PeerId alias,
               const RailIdentity& identity);
    virtual ~Connection() = default;

    bool idle() const override { return !sending_; }
    void send(const Packet& packet) override;
    bool access(const RdmaAccess& access) override;
    bool lends_bodies() const override;
    void close(Parting parting) override;

    std::uint64_t key() const { return key_; }
    PeerId peer() const { return contact_.peer; }
    const Contact& contact() const { return contact_; }
    bool started() const { return listener_ != nullptr; }

    // Goes on with what found too few buffers, or was left to RMA. True if it got anywhere.
    bool resume();
    // Whether it must be resumed again.
    bool busy() const { return sending_ || owed_taken_ || !accesses_.empty(); }
    bool starts_rma() const { return !accesses_.empty(); }
    void hear(const Segment& segment, std::span<const std::byte> rest);
    void fail(std::string_view reason);

private:
    // A segment that came before its turn.
    struct Early {
        Segment segment;
        std::vector<std::byte> rest;
    };

    Segment next_segment(Kind kind);
    bool cut();
    void fill(Buffer& buffer);
    void test_path();
    void send_if_free(Kind kind);
    bool may_start_rma() const;
    void end_access(const AccessQueue::Access& access);
    bool hear_read_request(const Segment& segment, Bytes rest);
    bool hear_taken(std::size_t bytes);
    void hear_close();
    void keep(const Segment& segment, Bytes rest);
    bool hear_in_order(const Segment& segment, Bytes rest);

    Module& module_;
    Outbox& outbox_;
    Contact& contact_;
    std::uint64_t key_;
    PeerId alias_;
    bool closed_ = false;
    bool far_end_closed_ = false;

    std::uint32_t segments_sent_ = 0;
    bool sending_ = false;
    Kind next_kind_ = Kind::start;
    std::array<std::byte, largest_packet_head> outgoing_head_{};
    Packet unsent_;
    bool owes_idle_ = false;
    Pin lent_;  // The front of the unsent body, while the peer reads it.
    Duration next_test_{};

    AccessQueue accesses_;
    bool reading_ = false;  // The body of the arriving packet.
    std::optional<std::uint32_t> owed_taken_;

    std::uint32_t segments_heard_ = 0;
    std::map<std::uint32_t, Early> early_;
    std::size_t early_bytes_ = 0;
    Duration gap_began_{};
};

}  // namespace hawser::transport::ofi
