#include <algorithm>
#include <cmath>

#include "route/link/peer_link.hpp"

namespace hawser::route::link {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t smallest_piece = 64 << 10;
constexpr std::size_t largest_streamed_piece = 1 << 20;
// Many programs change a short put's buffer before they may, which does no harm where it is sent at once.
constexpr std::size_t largest_copied_put = 8 << 10;
constexpr std::size_t largest_packed_piece = 128 << 10;  // So that packing and sending overlap.
// A control frame waits behind this much bulk at most, beyond what the path itself holds.
constexpr double piece_seconds = 1e-3;
constexpr double queue_seconds = 8e-3;
constexpr std::size_t least_window = 512 << 10;
constexpr double memory_seconds = 0.1;
// A rail that looks too slow to use is still measured this often.
constexpr Duration stale_after = 250ms;

double seconds(Duration time) { return std::chrono::duration<double>(time).count(); }

}  // namespace

double Flow::seconds_to_carry(std::size_t more) const {
    return static_cast<double>(in_flight_bytes_ + more) / bytes_per_second();
}

std::size_t Flow::piece_bytes(bool lent) const {
    const auto timely = static_cast<std::size_t>(bytes_per_second() * piece_seconds);
    return lent ? std::clamp(timely, transport::smallest_lent_body, transport::largest_packet_body)
                : std::clamp(timely, smallest_piece, largest_streamed_piece);
}

bool Flow::has_room() const {
    return in_flight_bytes_ < least_window ||
           seconds_to_carry(0) < 2 * seconds(least_round_trip_) + queue_seconds;
}

// Only time during which the rail had something to carry counts.
void Flow::measure(const Piece& piece, Duration now) {
    const Duration round_trip = std::max<Duration>(now - piece.sent_at, 1us);
    if (least_round_trip_ == Duration{} || round_trip < least_round_trip_) least_round_trip_ = round_trip;
    const double fading = std::exp(-seconds(now - measured_at_) / memory_seconds);
    const double taken = seconds(std::max<Duration>(now - std::max(piece.sent_at, measured_at_), 1ns));
    measured_bytes_ = measured_bytes_ * fading + static_cast<double>(piece.bytes);
    measured_seconds_ = measured_seconds_ * fading + std::min(taken, 2 * memory_seconds);
    measured_at_ = now;
}

transport::Moving Striper::put(const transport::Move& move) {
    if (link_.phase_ > Phase::active) return transport::Moving::done;  // Nobody is there to want it.
    if (move.remote) return access(move, false);
    uncut_.push_back(transfers_.insert(transfers_.end(), {move, move.end - move.begin}));
    unsent_bytes_ += move.end - move.begin;
    link_.wake();
    link_.dialler.search_for_more();
    if (!link_.hearing_) link_.pump();
    return transport::Moving::posted;
}

transport::Moving Striper::get(const transport::Move& move) {
    return move.remote && link_.phase_ <= Phase::active ? access(move, true) : transport::Moving::refused;
}

transport::Moving Striper::access(const transport::Move& move, bool gets) {
    std::list<Transfer> fresh{{move, move.end - move.begin, gets}};
    Transfer& transfer = fresh.front();
    if (!gets && !move.source && move.buffer.bytes <= largest_copied_put) {
        transfer.copy.assign(host_address(move.buffer), host_address(move.buffer) + move.buffer.bytes);
        transfer.move.buffer = {transfer.copy.data(), transfer.copy.size()};
    }
    transport::RdmaAccess wanted{gets,
                                 {host_address(transfer.move.buffer) + move.begin, move.end - move.begin},
                                 *move.remote,
                                 move.source,
                                 move.notification};
    wanted.remote.address += move.offset + move.begin;
    for (const auto& state : link_.rails_) {
        if ((move.source && &state->network != move.source->network) || !state->rail->access(wanted))
            continue;
        state->flow.accesses_.splice(state->flow.accesses_.end(), fresh);
        ++accesses_;
        link_.wake();
        return transport::Moving::posted;
    }
    return transport::Moving::refused;
}

void Striper::on_accessed(Flow& flow) {
    link_.fruitless_rails_ = 0;
    const transport::Completion completion = flow.accesses_.front().move.completion;
    flow.accesses_.pop_front();
    --accesses_;
    completion(link_.peer_);
}

bool Striper::run() {
    for (const Transfer& get : std::exchange(refused_gets_, {}))
        get.move.on_refusal(link_.peer_, get.move.completion.id);
    return true;
}

void Striper::complete(std::list<Transfer>::iterator transfer) {
    const transport::Completion completion = transfer->move.completion;
    transfers_.erase(transfer);
    completion(link_.peer_);
}

void Striper::send_pieces() {
    const auto faster =
        std::ranges::count_if(link_.rails_, [](const auto& each) { return !each->network.last_resort(); });
    const auto rails = std::span(link_.rails_).first(faster != 0 ? faster : link_.rails_.size());
    while (has_unsent()) {
        const Duration now = context_.services.clock.now();
        RailState* const chosen = choose(rails, now);
        if (!chosen) return;
        RailState& state = *chosen;
        const Piece& piece = cut(state, rails.size(), now);
        const transport::Move& move = piece.transfer->move;
        PieceHead head{link_.head_for(state, Kind::piece, piece.serial),
                       {move.name, move.offset + piece.offset}};
        head.head.type = move.type;
        state.send({std::as_bytes(std::span(&head, 1)),
                    contents(state.flow, piece),
                    {host_address(move.buffer), move.buffer.plain() ? move.end : 0}});
        state.flow.lends_piece_ = !state.rail->idle();
        link_.expect_ack();
    }
}

// The rail that should take the next piece now. Null, if it is better to wait.
RailState* Striper::choose(std::span<const std::unique_ptr<RailState>> rails, Duration now) const {
    const auto finish = [&](const Flow& flow) {
        return flow.seconds_to_carry(std::min(unsent_bytes_, smallest_piece));
    };
    RailState* best = nullptr;
    double soonest = HUGE_VAL;
    double all_rates = 0;
    std::size_t all_bytes = unsent_bytes_;
    for (const auto& state : rails) {
        const Flow& flow = state->flow;
        soonest = std::min(soonest, finish(flow));
        all_rates += flow.bytes_per_second();
        all_bytes += flow.in_flight_bytes_;
        if (!state->rail->idle() || !flow.has_room()) continue;
        if (flow.in_flight_.empty() && now - flow.measured_at_ >= stale_after) return state.get();
        if (!best || finish(flow) < finish(best->flow)) best = state.get();
    }
    // A slow rail must not be left carrying the last piece after the others are done.
    if (best && finish(best->flow) > std::max(soonest, static_cast<double>(all_bytes) / all_rates))
        return nullptr;
    return best;
}

// The next piece, now in flight on that rail, which is one of `flow_count`.
const Piece& Striper::cut(RailState& state, std::size_t flow_count, Duration now) {
    Flow& flow = state.flow;
    Piece piece{};
    if (taken_back_.empty()) {
        transport::Move& move = uncut_.front()->move;
        std::size_t bytes = flow.piece_bytes(state.rail->lends_bodies());
        if (flow_count > 1) bytes = std::min(bytes, std::max(unsent_bytes_ / flow_count, smallest_piece));
        if (!move.buffer.plain()) bytes = std::min(bytes, largest_packed_piece);
        piece = {uncut_.front(), next_serial_++, move.begin, std::min(bytes, move.end - move.begin), {}};
        move.begin += piece.bytes;
        if (move.begin == move.end) uncut_.pop_front();
    } else {
        piece = taken_back_.front();
        taken_back_.pop_front();
    }
    piece.sent_at = now;
    unsent_bytes_ -= piece.bytes;
    flow.in_flight_bytes_ += piece.bytes;
    return flow.in_flight_.emplace_back(piece);
}

// Valid until the flow's next piece.
std::span<const std::byte> Striper::contents(Flow& flow, const Piece& piece) {
    const datatype::Buffer& buffer = piece.transfer->move.buffer;
    if (buffer.plain()) return {host_address(buffer) + piece.offset, piece.bytes};
    if (flow.packed_.size() < piece.bytes) flow.packed_.resize(piece.bytes);
    buffer.read(piece.offset, flow.packed_.data(), piece.bytes);
    return {flow.packed_.data(), piece.bytes};
}

// An acknowledgement can overtake the rail's own word that it has finished with the sender's buffer.
bool Striper::hear_ack(Flow& flow, std::uint32_t pieces) {
    flow.claimed_ = pieces;
    if (flow.lends_piece_ && pieces - flow.confirmed_ == flow.in_flight_.size()) --pieces;
    if (pieces == flow.confirmed_) return true;
    if (pieces - flow.confirmed_ > flow.in_flight_.size()) return false;
    link_.fruitless_rails_ = 0;
    const Duration now = context_.services.clock.now();
    for (; flow.confirmed_ != pieces; ++flow.confirmed_) {
        const Piece piece = flow.in_flight_.front();
        flow.in_flight_.pop_front();
        flow.in_flight_bytes_ -= piece.bytes;
        flow.measure(piece, now);
        piece.transfer->unconfirmed_bytes -= piece.bytes;
        if (piece.transfer->unconfirmed_bytes == 0) complete(piece.transfer);
    }
    return true;
}

std::byte* Striper::place(RailState& state, std::span<const std::byte> head, std::size_t body_bytes) {
    const auto piece = read_front<PieceHead>(head);
    if (!piece || piece->head.kind != Kind::piece || piece->head.type >= transport::frame_type_count)
        return nullptr;
    const std::uint64_t serial = piece->head.number;
    // A second rail writing there would have to be closed if the first, which is failing, won the race.
    const auto places_it = [&](const auto& other) { return other->flow.placing_ == serial; };
    if (has_arrived(serial) || std::ranges::any_of(link_.rails_, places_it)) return nullptr;
    const transport::Inbox::Placer placer = context_.inbox->placers[piece->head.type];
    std::byte* target = placer ? placer(link_.peer_, piece->place, body_bytes) : nullptr;
    if (target) state.flow.placing_ = serial;
    return target;
}

bool Striper::hear_piece(RailState& state, const transport::Packet& packet) {
    const auto piece = read_front<PieceHead>(packet.head);
    if (!piece || piece->head.type >= transport::frame_type_count) return false;
    const std::uint64_t serial = piece->head.number;
    ++state.pieces_received;
    state.owes_ack = true;
    state.flow.placing_.reset();
    if (has_arrived(serial)) return true;
    // Of two rails on one path, the peer keeps the one that was dialled by the process whose name sorts
    // first. If a piece that is being placed comes whole on the other rail, that other is the one to close.
    const auto places_it = [&](const auto& other) { return other->flow.placing_ == serial; };
    const auto supersedes = [&](const auto& other) {
        return other->parallels(state) && other->identity.dialled_by_first;
    };
    if (std::ranges::any_of(link_.rails_, places_it) && std::ranges::any_of(link_.rails_, supersedes)) {
        link_.drop(state, transport::Parting::abrupt);
        return true;
    }
    if (serial != all_below_)
        beyond_.insert(serial);
    else
        for (++all_below_; beyond_.erase(all_below_) != 0;) ++all_below_;
    // The buffer may go back to its owner now, so no other rail may still be writing there.
    for (std::size_t index = link_.rails_.size(); index-- != 0;)
        if (link_.rails_[index]->flow.placing_ == serial)
            link_.drop(*link_.rails_[index], transport::Parting::abrupt);
    context_.inbox->handlers[piece->head.type](
        {link_.peer_, packet.head.subspan(sizeof(Head), sizeof piece->place), packet.body});
    return true;
}

void Striper::take_back(Flow& flow) {
    taken_back_.insert(taken_back_.end(), flow.in_flight_.begin(), flow.in_flight_.end());
    unsent_bytes_ += std::exchange(flow.in_flight_bytes_, 0);
    flow.in_flight_.clear();
    for (; !flow.accesses_.empty(); --accesses_) {
        const auto transfer = flow.accesses_.begin();
        std::list<Transfer>& next_home = transfer->gets ? refused_gets_ : transfers_;
        next_home.splice(next_home.end(), flow.accesses_, transfer);
        if (transfer->gets) continue;
        uncut_.push_back(transfer);
        unsent_bytes_ += transfer->unconfirmed_bytes;
    }
    if (!refused_gets_.empty()) context_.services.progress.defer(*this);
}

std::list<Transfer> Striper::discard() {
    uncut_.clear();
    taken_back_.clear();
    unsent_bytes_ = 0;
    return std::exchange(transfers_, {});
}

}  // namespace hawser::route::link
