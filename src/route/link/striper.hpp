// A link's mover. It cuts puts into pieces, and shares them among rails by the bandwidth that each is seen to
// have. Nothing is kept: a piece whose rail fails is read again from the sender's buffer.
// A move to or from registered memory goes whole, by RDMA. If its rail fails, a put is cut into pieces after
// all, and a get is handed back.
#pragma once

#include <deque>
#include <list>
#include <set>
#include <vector>

#include "base/progress.hpp"
#include "route/link/wire.hpp"

namespace hawser::route::link {

struct Transfer {
    transport::Move move;  // Its `begin` moves on as pieces are cut.
    std::size_t unconfirmed_bytes;
    bool gets = false;
    std::vector<std::byte> copy{};  // Takes the place of a short put's buffer.
};

struct Piece {
    std::list<Transfer>::iterator transfer;
    std::uint64_t serial;
    std::size_t offset;
    std::size_t bytes;
    Duration sent_at;
};

// One rail's share.
class Flow {
    friend class Striper;

    double bytes_per_second() const { return measured_bytes_ / measured_seconds_; }
    double seconds_to_carry(std::size_t more) const;
    std::size_t piece_bytes(bool lent) const;  // `lent` is for a rail that lends bodies.
    bool has_room() const;
    void measure(const Piece& piece, Duration now);

    std::deque<Piece> in_flight_;
    std::size_t in_flight_bytes_ = 0;
    std::list<Transfer> accesses_;  // The rail's RDMA reads and writes, oldest first.
    std::uint32_t confirmed_ = 0;
    // Sums that fade with time. They start as a faint guess of a gigabit.
    double measured_bytes_ = 125e2;
    double measured_seconds_ = 1e-4;
    Duration measured_at_{};
    Duration least_round_trip_{};
    std::vector<std::byte> packed_;
    std::uint32_t claimed_ = 0;             // Pieces, by the peer's latest acknowledgement.
    bool lends_piece_ = false;              // The rail may still read the last one that it was given.
    std::optional<std::uint64_t> placing_;  // The piece that the rail is writing in place here.
};

class Striper final : public transport::Mover, private Task {
public:
    Striper(PeerLink& link, LinkContext& context) : link_(link), context_(context) {}

    transport::MoverKind kind() const override { return transport::MoverKind::striping; }
    transport::Moving put(const transport::Move& move) override;
    transport::Moving get(const transport::Move& move) override;

    bool settled() const { return transfers_.empty() && accesses_ == 0; }
    bool has_unsent() const { return unsent_bytes_ != 0; }
    void send_pieces();
    std::byte* place(RailState& state, std::span<const std::byte> head, std::size_t body_bytes);
    // Both return false for nonsense.
    bool hear_piece(RailState& state, const transport::Packet& packet);
    bool hear_ack(Flow& flow, std::uint32_t pieces);
    void on_accessed(Flow& flow);
    // Takes up an acknowledgement that had to wait for the rail. Its count was checked when it came.
    void on_idle(Flow& flow) {
        if (std::exchange(flow.lends_piece_, false)) hear_ack(flow, flow.claimed_);
    }
    // Queues again what was in flight on a rail that has been closed.
    void take_back(Flow& flow);
    // Forgets everything, once every flow has been taken back. Returns the puts that were left.
    std::list<Transfer> discard();

private:
    transport::Moving access(const transport::Move& move, bool gets);
    bool run() override;
    void complete(std::list<Transfer>::iterator transfer);
    RailState* choose(std::span<const std::unique_ptr<RailState>> rails, Duration now) const;
    const Piece& cut(RailState& state, std::size_t flow_count, Duration now);
    static std::span<const std::byte> contents(Flow& flow, const Piece& piece);
    bool has_arrived(std::uint64_t serial) const { return serial < all_below_ || beyond_.contains(serial); }

    PeerLink& link_;
    LinkContext& context_;
    std::list<Transfer> transfers_;
    std::size_t accesses_ = 0;  // Those that the flows have.
    std::list<Transfer> refused_gets_;
    std::deque<std::list<Transfer>::iterator> uncut_;
    std::deque<Piece> taken_back_;
    std::size_t unsent_bytes_ = 0;
    std::uint64_t next_serial_ = 0;
    // The serials of the pieces that have arrived. A piece keeps its serial and its range when it is sent
    // again, so each range of a put is delivered once.
    std::uint64_t all_below_ = 0;
    std::set<std::uint64_t> beyond_;
};

}  // namespace hawser::route::link
