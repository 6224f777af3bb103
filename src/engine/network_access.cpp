#include "engine/network_access.hpp"

#include <fmt/format.h>

#include "job/wire.hpp"
#include "route/links.hpp"

namespace hawser {

Result<> NetworkAccess::open(bool beside_shared_memory) {
    const job::Placement& placement = engine_.job().placement();
    const bool one_host = std::ssize(placement.host_ranks) == placement.size && !placement.may_spread;
    if (auto opened = open_families({.one_host = one_host, .beside_shared_memory = beside_shared_memory});
        !opened)
        return opened;
    const auto cards = engine_.job().exchange_cards(job::encode(own_card()));
    if (!cards) return cards.error();
    for (const std::string& card : *cards) cards_.push_back(job::decode<Card>(card).value_or(Card()));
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

// Collectives make RDMA writes through the first port. Those cannot be encrypted, and every rank reads from
// the same cards which others can take them.
void NetworkAccess::offer_rdma() {
    if (transport::encrypts_everything(engine_.services().settings)) return;
    for (const auto& view : views_) {
        if (!view->family || !view->family->modules().front()->has_rdma()) continue;
        std::vector<bool> ranks(engine_.peers().job_size());
        for (std::size_t rank = 0; rank < ranks.size(); ++rank) {
            const auto peer = static_cast<PeerId>(rank);
            ranks[rank] = peer == engine_.peers().self() ||
                          (!view->card(peer).empty() && !cards_[rank].encrypts_everything);
        }
        return engine_.add_rdma(*view->family->modules().front(), std::move(ranks));
    }
}

Result<> NetworkAccess::open_families(transport::Circumstances circumstances) {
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
    Card card{{}, transport::encrypts_everything(engine_.services().settings)};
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
    const auto remote_process = access.remote_processes_.find(peer);
    const Card* card = remote_process != access.remote_processes_.end() ? &remote_process->second.card
                       : index_of(peer) < access.cards_.size()          ? &access.cards_[index_of(peer)]
                                                                        : nullptr;
    const bool known = card && part < card->parts.size() && peer != access.engine_.peers().self();
    return known ? card->parts[part] : std::string_view();
}

}  // namespace hawser
