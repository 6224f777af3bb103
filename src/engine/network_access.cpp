#include "engine/network_access.hpp"

#include <fmt/format.h>

#include "job/wire.hpp"
#include "route/links.hpp"

namespace hawser {
namespace {

constexpr Duration shortest_look_interval = std::chrono::microseconds(20);

}  // namespace

Result<> NetworkAccess::open(bool beside_shared_memory) {
    const job::Placement& placement = engine_.job().placement();
    const bool one_host = std::ssize(placement.host_ranks) == placement.size && !placement.may_spread;
    if (auto opened = open_families({.one_host = one_host, .beside_shared_memory = beside_shared_memory});
        !opened)
        return opened;
    if (auto published = engine_.job().publish_card(job::encode(own_card())); !published) return published;
    has_published_ = true;
    offer_rdma();
    if (auto started = start(); !started) return started;
    if (placement.watched_peer < 0 || !engine_.links()) return {};
    engine_.router().on_peer_failed(FunctionRef<void(PeerId)>::to<&NetworkAccess::mind_watched_peer>(*this));
    engine_.links()->link_to(static_cast<PeerId>(placement.watched_peer)).wake();
    return {};
}

void NetworkAccess::mind_watched_peer(PeerId peer) {
    if (peer != static_cast<PeerId>(engine_.job().placement().watched_peer)) return;
    engine_.job().abort(1, fmt::format("has lost rank {}, so the job was ended: {}", index_of(peer),
                                       engine_.router().failure(peer)));
}

bool NetworkAccess::fetch_card(PeerId peer) {
    if (!has_published_ || index_of(peer) >= engine_.peers().job_size() || ranks_.contains(peer)) return true;
    if (awaited_.contains(peer)) return false;
    if (auto card = engine_.job().ask_for_card(static_cast<int>(peer))) {
        keep(std::move(*card));
        return true;
    }
    awaited_.insert(peer);
    asked_at_ = engine_.services().clock.now();
    card_timer_.run_within(shortest_look_interval);
    return false;
}

// A rank that spins does not watch the launcher's descriptor, so until it would sleep it looks by the clock.
void NetworkAccess::look_for_cards() {
    engine_.hear_launcher();
    const Duration waited = engine_.services().clock.now() - asked_at_;
    if (!awaited_.empty() &&
        waited < std::chrono::microseconds(engine_.services().settings.spin_microseconds))
        card_timer_.run_within(std::max(shortest_look_interval, waited / 8));
}

void NetworkAccess::keep(job::PeerCard card) {
    ranks_[static_cast<PeerId>(card.rank)] = {job::decode<Card>(card.bytes).value_or(Card()),
                                              std::move(card.host)};
}

void NetworkAccess::on_card(job::PeerCard card) {
    const auto peer = static_cast<PeerId>(card.rank);
    if (awaited_.erase(peer) == 0) return;
    keep(std::move(card));
    engine_.router().reconsider(peer);
    engine_.links()->on_card_fetched(peer);
}

const NetworkAccess::KnownProcess* NetworkAccess::find(PeerId peer) const {
    const auto& known = index_of(peer) < engine_.peers().job_size() ? ranks_ : remote_processes_;
    const auto process = known.find(peer);
    return process == known.end() ? nullptr : &process->second;
}

std::string NetworkAccess::host_of(PeerId peer) const { return find(peer) ? find(peer)->host : ""; }

// RDMA goes through the first port of the fastest family that has it, and cannot be encrypted.
void NetworkAccess::offer_rdma() {
    transport::Network* first = nullptr;
    for (const auto& view : views_)
        if (!first && view->family && view->family->modules().front()->has_rdma())
            first = view->family->modules().front();
    if (transport::encrypts_everything(engine_.services().settings)) first = nullptr;
    if (first) engine_.set_rdma(*first);
    if (engine_.job().placement().any_host_has_rdma)
        engine_.offer_rdma_to_collectives(first && first->notifies() ? first : nullptr);
}

Result<> NetworkAccess::open_families(transport::Circumstances circumstances) {
    const job::Placement& placement = engine_.job().placement();
    circumstances.job_size = placement.size;
    circumstances.host_size = static_cast<int>(placement.host_ranks.size());
    circumstances.host_rank = static_cast<int>(std::ranges::find(placement.host_ranks, placement.rank) -
                                               placement.host_ranks.begin());
    for (const transport::FamilyRow& row : transport::family_table()) {
        View& view = *views_.emplace_back(std::make_unique<View>(*this, views_.size()));
        circumstances.choice = transport::choice_of(engine_.services().settings.transports, row.name);
        if (circumstances.choice == transport::Chosen::no) continue;
        std::string why_not;
        auto family = row.open(engine_.services(), view, circumstances, why_not);
        if (!family) return family.error();
        if (!*family && row.has_fast_device()) transport::add_reason(unused_device_, row.name, why_not);
        view.family = std::move(*family);
        circumstances.beside_faster_network |= view.family != nullptr;
    }
    return {};
}

NetworkAccess::Card NetworkAccess::own_card() const {
    Card card;
    for (const auto& view : views_) card.parts.push_back(view->family ? view->family->card() : std::string());
    return card;
}

Result<> NetworkAccess::start() {
    std::string names;
    std::vector<transport::Network*> networks;
    for (const auto& view : views_) {
        if (!view->family) continue;
        names.append(names.empty() ? "" : " or ").append(transport::family_table()[view->part].name);
        for (transport::Network* module : view->family->modules()) networks.push_back(module);
    }
    if (networks.empty()) return {};
    engine_.add_networks(std::move(names), std::move(networks));
    engine_.links()->note_unused_device(unused_device_);
    engine_.links()->fetch_cards_by(FunctionRef<bool(PeerId)>::to<&NetworkAccess::fetch_card>(*this));
    return engine_.start_helper();
}

std::optional<job::Token> NetworkAccess::View::secret(ProcessName other) const {
    if (other.job == self().job) return access.engine_.job().secret();
    // A caller that has yet to be introduced is turned away, and calls again.
    const auto peer = access.peers().find(other);
    if (!peer || !access.remote_processes_.contains(*peer)) return std::nullopt;
    return access.other_jobs_.at(other.job).key;
}

std::string_view NetworkAccess::View::card(PeerId peer) const {
    const KnownProcess* const known = access.find(peer);
    return known && part < known->card.parts.size() ? known->card.parts[part] : std::string_view();
}

}  // namespace hawser
