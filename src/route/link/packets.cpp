// What a link puts on its rails, and what it makes of the packets that arrive.

#include "route/link/peer_link.hpp"

namespace hawser::route::link {

using transport::Parting;

constexpr Duration probe_interval = std::chrono::milliseconds(500);

std::byte* RailState::place(std::span<const std::byte> head, std::size_t body_bytes) {
    return link.striper.place(*this, head, body_bytes);
}
void RailState::on_packet(const transport::Packet& packet) { link.on_packet(*this, packet); }
void RailState::on_error(std::string_view reason) { link.lose(*this, reason); }
void RailState::on_idle() {
    link.striper.on_idle(flow);
    link.pump();
}
void RailState::on_accessed() {
    link.striper.on_accessed(flow);
    if (link.context_.closing) link.pump();
}

// Puts on the rails what is waiting, in order of urgency: control packets, frames, then pieces.
void PeerLink::pump() {
    if (rails_.empty()) return;
    if (sequencer.move_to(*rails_.front()))  // Word of losses may have gone down with the last rail.
        for (const Loss& loss : losses_) rails_.front()->controls.push_back({Kind::lost, loss.rail});
    for (const auto& state : rails_)
        if (!state->controls.empty()) send_controls(*state);
    if (RailState& state = *sequencer.current();
        context_.card_changes != state.card_changes_sent && state.rail->idle()) {
        state.card = context_.card;
        state.card_changes_sent = context_.card_changes;
        send(state, Kind::card, context_.card_changes, std::as_bytes(std::span(state.card)));
    }
    sequencer.send_frames();
    if (striper.has_unsent()) striper.send_pieces();
    for (const auto& state : rails_)
        if (state->owes_ack && state->rail->idle()) send(*state, Kind::ack, 0);
    if (context_.closing && phase_ == Phase::active) settled() ? take_leave() : sequencer.ask_for_ack();
}

Head PeerLink::head_for(RailState& state, Kind kind, std::uint64_t number) {
    state.owes_ack = false;
    return {kind, 0, 0, state.pieces_received, sequencer.report_on(state), number};
}

void PeerLink::send(RailState& state, Kind kind, std::uint64_t number, std::span<const std::byte> body) {
    const Head head = head_for(state, kind, number);
    state.send({std::as_bytes(std::span(&head, 1)), body});
}

void PeerLink::send_controls(RailState& state) {
    auto next = state.controls.begin();
    for (; next != state.controls.end() && state.rail->idle(); ++next) send(state, next->kind, next->number);
    state.controls.erase(state.controls.begin(), next);
}

void PeerLink::expect_ack() {
    if (!probe_timer_.pending()) probe_timer_.run_within(probe_interval);
}

// An acknowledgement may have gone down with a rail that the peer closed, and only sending finds that out.
// Silence is not a failure: the peer may be stopped.
void PeerLink::probe() {
    if (phase_ == Phase::leaving) return end(Parting::gentle);  // The peer has had its time to close.
    if (settled() || !connected()) return;
    for (const auto& state : rails_)
        if (state->rail->idle()) send(*state, Kind::query, 0);
    expect_ack();
}

void PeerLink::on_packet(RailState& state, const transport::Packet& packet) {
    const auto head = read_front<Head>(packet.head);
    state.tally.bytes_received += packet.head.size() + packet.body.size();
    dialler.on_heard();
    hearing_ = true;
    const bool sensible = head && sequencer.hear_ack(head->bytes_received) &&
                          striper.hear_ack(state.flow, head->pieces_received) && hear(state, *head, packet);
    hearing_ = false;
    if (sensible)
        pump();
    else
        fail("it sent a packet that makes no sense");
}

// False for nonsense.
bool PeerLink::hear(RailState& state, const Head& head, const transport::Packet& packet) {
    switch (head.kind) {
        case Kind::frames: return sequencer.hear_frames(state, head.number, packet.body);
        case Kind::piece: return striper.hear_piece(state, packet);
        case Kind::ack: return true;
        case Kind::query: state.owes_ack = true; return true;
        case Kind::lost: {
            state.controls.push_back({Kind::lost_heard, head.number});
            const auto failed = std::ranges::find_if(
                rails_, [&](const auto& each) { return each->identity.id == head.number; });
            if (failed == rails_.end()) return true;
            note_failure(**failed);
            drop(**failed, Parting::abrupt);
            return true;
        }
        case Kind::lost_heard: announce(head.number); return true;
        case Kind::rest:
            drop(state, Parting::abrupt);
            if (phase_ != Phase::active || !settled()) return true;
            phase_ = Phase::resting;
            dialler.hang_up();
            return true;
        case Kind::farewell: hear_farewell(); return true;
        case Kind::card: hear_card(head.number, packet.body); return true;
    }
    return false;
}

void PeerLink::hear_card(std::uint64_t changes, std::span<const std::byte> card) {
    if (changes <= card_changes_heard_) return;
    card_changes_heard_ = changes;
    for (transport::Network* network : context_.networks)
        network->learn_card(peer_, {reinterpret_cast<const char*>(card.data()), card.size()});
    dialler.search(Dialler::callee_delay);
}

void PeerLink::hear_farewell() {
    while (connected()) drop(*rails_.back(), Parting::gentle);
    const std::list<Transfer> unwanted = striper.discard();
    end(Parting::gentle);
    for (const Transfer& transfer : unwanted) transfer.move.completion(peer_);
}

}  // namespace hawser::route::link
