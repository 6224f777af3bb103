// How a link takes up its rails, loses them, and ends.
#include <fmt/format.h>

#include "route/link/peer_link.hpp"

namespace hawser::route::link {
namespace {

using namespace std::chrono_literals;
using transport::Network;
using transport::Parting;

// A link is given up after the grace period if this many rails in a row have delivered nothing.
constexpr int most_fruitless_rails = 4;
// A rail gets this long to carry what it was made for before it may be closed again.
constexpr Duration shortest_life = 2ms;
// The peer may be stopped. Its kernel keeps the farewell for it.
constexpr Duration longest_leave = 1s;

}  // namespace

RailState::RailState(PeerLink& owner, Network& through, transport::Rail& over)
    : link(owner),
      network(through),
      tally(owner.context_.tallies[&through]),
      rail(&over),
      identity(over.identity()),
      made_at(owner.context_.services.clock.now()) {
    if (identity.keys) rail = &sealed.emplace(over, *identity.keys, *this, owner.context_.spares);
}

PeerLink::PeerLink(LinkContext& context, PeerId peer)
    : sequencer(*this, context),
      striper(*this, context),
      dialler(*this, context),
      context_(context),
      peer_(peer),
      probe_timer_(context.services.progress.timers(), FunctionRef<void()>::to<&PeerLink::probe>(*this)) {}

void PeerLink::note_failure(const RailState& state) {
    dialler.on_failure(state);
    if (!settled() && fruitless_rails_++ == 0) fruitless_since_ = context_.services.clock.now();
}

transport::RailListener* PeerLink::adopt(Network& network, transport::Rail& rail) {
    if (phase_ > Phase::active) {
        // The peer has missed the farewell, and would dial for as long as this process lives.
        RailState brief(*this, network, rail);
        if (!failed_ && rail.idle()) send(brief, Kind::farewell, 0);
        brief.rail->close(failed_ ? Parting::abrupt : Parting::gentle);
        return nullptr;
    }
    dialler.on_rail(network);
    connected_at_ = context_.services.clock.now();
    if (std::exchange(phase_, Phase::active) == Phase::resting) dialler.search(Dialler::callee_delay);

    const auto place = std::ranges::partition_point(
        rails_, [&](const auto& other) { return other->network.latency_rank() <= network.latency_rank(); });
    RailState& fresh = **rails_.insert(place, std::make_unique<RailState>(*this, network, rail));

    // Of two rails on one path, one side closes one. The other side knows of the survivor by then.
    for (std::size_t index = rails_.size(); index-- != 0 && fresh.rail;) {
        RailState& twin = *rails_[index];
        if (!twin.parallels(fresh)) continue;
        const transport::RailIdentity& identity = fresh.identity;
        if (twin.identity.dialled_here == identity.dialled_here)
            drop(twin, Parting::abrupt);  // Whoever dialled again had lost it.
        else if (identity.dialled_here != identity.dialled_by_first)
            drop(identity.dialled_by_first ? twin : fresh, Parting::abrupt);
        else
            twin.owes_ack = true;  // If the peer has lost it, sending finds that out.
        break;
    }
    if (network.last_resort()) dialler.explain_slow_path();
    context_.services.progress.defer(sequencer);
    if (!fresh.rail) return nullptr;
    return fresh.sealed ? static_cast<transport::RailListener*>(&*fresh.sealed) : &fresh;
}

void PeerLink::drop(RailState& state, Parting parting) {
    std::exchange(state.rail, nullptr)->close(parting);
    striper.take_back(state.flow);
    sequencer.on_dropped(state);
    const auto owner = std::ranges::find_if(rails_, [&](const auto& each) { return each.get() == &state; });
    dropped_.push_back(std::move(*owner));
    rails_.erase(owner);
    dialler.on_dropped();
}

void PeerLink::lose(RailState& state, std::string_view reason) {
    if (phase_ == Phase::leaving) return end(Parting::gentle);
    const bool has_twin =
        std::ranges::any_of(rails_, [&](const auto& each) { return each->parallels(state); });
    drop(state, Parting::abrupt);
    if (!has_twin) {
        note_failure(state);
        if (const std::size_t grace = context_.services.settings.grace_seconds;
            fruitless_rails_ >= most_fruitless_rails && !connected() &&
            context_.services.clock.now() - fruitless_since_ > std::chrono::seconds(grace))
            return fail(fmt::format(
                "for {} s, link {} to {} has failed whenever it was used ({}), as happens when its "
                "MTU is more than the path's",
                grace, state.network.name(), host(), reason));
        if (std::ranges::none_of(losses_, [&](auto& each) { return each.network == &state.network; }))
            losses_.push_back({state.identity.id, &state.network, std::string(reason)});
        // On every rail, since the peer may be sending into the dead one, and any other may be dead too.
        for (const auto& other : rails_) other->controls.push_back({Kind::lost, state.identity.id});
    }
    pump();
}

void PeerLink::on_module_error(Network& network, std::string_view reason) {
    while (RailState* affected = rail_on(network)) lose(*affected, reason);
}

RailState* PeerLink::rail_on(const Network& network) const {
    for (const auto& state : rails_)
        if (&state->network == &network) return state.get();
    return nullptr;
}

void PeerLink::announce(std::uint64_t rail) {
    const auto loss = std::ranges::find(losses_, rail, &Loss::rail);
    if (loss == losses_.end() || !connected()) return;
    const auto other =
        std::ranges::find_if(rails_, [&](const auto& each) { return &each->network != loss->network; });
    const std::string remedy = other == rails_.end()
                                   ? "it was connected again"
                                   : fmt::format("traffic moved to {}", (*other)->network.name());
    context_.services.counters.add(Counter::failovers);
    context_.services.notify(
        {NoticeId::link_failed, fmt::format("link {} to {} failed ({}); {}. No data was lost.",
                                            loss->network->name(), host(), loss->reason, remedy)});
    losses_.erase(loss);
}

bool PeerLink::rest() {
    if (!connected() || phase_ > Phase::active) return false;
    sequencer.ask_for_ack();
    if (!settled() || context_.services.clock.now() - connected_at_ < shortest_life ||
        !std::ranges::all_of(rails_, [](const auto& each) { return each->rail->idle(); }))
        return false;
    phase_ = Phase::resting;
    while (connected()) {
        send(*rails_.back(), Kind::rest, 0);
        drop(*rails_.back(), Parting::gentle);
    }
    dialler.hang_up();
    return true;
}

void PeerLink::close() {
    if (phase_ > Phase::active) return;
    if (!connected() && settled()) return end(Parting::gentle);
    phase_ = Phase::active;
    pump();
}

// The peer closes first, so each socket is read to its end and neither side sees a reset.
void PeerLink::take_leave() {
    phase_ = Phase::leaving;
    dialler.hang_up();
    for (const auto& state : rails_) {
        state->controls.push_back({Kind::farewell, 0});
        send_controls(*state);
    }
    probe_timer_.cancel();
    probe_timer_.run_within(longest_leave);
}

void PeerLink::end(Parting parting) {
    phase_ = Phase::ended;
    failed_ |= parting == Parting::abrupt;
    while (connected()) drop(*rails_.back(), parting);
    dialler.hang_up();
    sequencer.discard();
    striper.discard();
    probe_timer_.cancel();
}

void PeerLink::fail(const std::string& reason) {
    end(Parting::abrupt);
    context_.inbox->on_peer_error(context_.owner, peer_, reason);
}

}  // namespace hawser::route::link
