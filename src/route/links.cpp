#include "route/links.hpp"

namespace hawser::route {

using transport::Network;

Links::Links(Services& services, std::string name, std::vector<Network*> networks,
             FunctionRef<std::string(PeerId)> host_of, std::size_t job_size)
    : name_(std::move(name)), context_{services, *this, std::move(networks), host_of} {
    context_.job_size = job_size;
}

void Links::open(const transport::Inbox& inbox) {
    context_.inbox = &inbox;
    context_.services.progress.keep_time();
    for (Network* network : context_.networks) network->open(*this);
}

link::PeerLink& Links::link_to(PeerId peer) { return links_.try_emplace(peer, context_, peer).first->second; }

transport::Reach Links::reach(PeerId peer) {
    const auto known = links_.find(peer);
    bool reachable = (known != links_.end() && known->second.connected()) || context_.lacks_card(peer);
    std::string refusals;
    for (Network* network : context_.networks) {
        if (reachable) break;
        const transport::Prospect prospect = network->reach(peer);
        if (const auto* fatal = std::get_if<transport::Fatal>(&prospect)) return *fatal;
        if (const auto* refusal = std::get_if<transport::NotByMe>(&prospect))
            transport::add_reason(refusals, network->name(), refusal->reason);
        else
            reachable = true;
    }
    if (!reachable) return transport::NotByMe{refusals};
    return transport::Reachable{&link_to(peer).sequencer, &link_to(peer).striper};
}

bool Links::can_forget(PeerId peer) const {
    const auto known = links_.find(peer);
    return known == links_.end() || known->second.ended() || known->second.untouched();
}

void Links::release(PeerId peer) {
    if (const auto known = links_.find(peer); known != links_.end()) {
        known->second.end(transport::Parting::gentle);
        links_.erase(known);
    }
    for (Network* network : context_.networks) network->forget(peer);
}

void Links::close() {
    context_.closing = true;
    for (auto& [peer, link] : links_) link.close();
}

bool Links::closed() const {
    return std::ranges::all_of(links_, [](const auto& each) { return each.second.finished(); }) &&
           std::ranges::all_of(context_.networks, [](const Network* each) { return each->quiet(); });
}

bool Links::at_rest() const {
    return std::ranges::all_of(links_, [](const auto& each) { return each.second.at_rest(); });
}

std::vector<job::Rail> Links::rails() const {
    std::vector<job::Rail> rails;
    for (const Network* network : context_.networks) {
        const auto known = context_.tallies.find(network);
        const link::Tally tally = known == context_.tallies.end() ? link::Tally{} : known->second;
        job::Rail rail{std::string(network->name()), tally.failure, 0, 0, tally.bytes_sent,
                       tally.bytes_received};
        for (const auto& [peer, link] : links_) {
            rail.peers += link.uses(*network) ? 1 : 0;
            rail.lost_peers += link.dialler.misses(rails.size()) ? 1 : 0;
        }
        rails.push_back(std::move(rail));
    }
    return rails;
}

transport::RailListener* Links::on_rail(Network& network, PeerId peer, transport::Rail& rail) {
    return link_to(peer).adopt(network, rail);
}

void Links::on_module_error(Network& network, std::string_view reason) {
    context_.tallies[&network].failure = reason;
    for (auto& [peer, link] : links_) link.on_module_error(network, reason);
}

void Links::on_module_restored(Network& network) {
    context_.tallies[&network].failure.clear();
    for (auto& [peer, link] : links_) link.dialler.on_module_restored(network);
}

void Links::on_module_added(Network& network) {
    context_.networks.push_back(&network);
    network.open(*this);
    for (auto& [peer, link] : links_) link.dialler.on_module_added();
}

void Links::on_card_changed(std::string_view card) {
    context_.card = card;
    ++context_.card_changes;
    for (auto& [peer, link] : links_) link.share_card();
}

// Peers take turns to give up their rails.
void Links::on_shortage() {
    constexpr int most_at_once = 4;
    int rested = 0;
    auto next = links_.upper_bound(last_rested_);
    for (std::size_t left = links_.size(); left != 0 && rested < most_at_once; --left, ++next) {
        if (next == links_.end()) next = links_.begin();
        if (!next->second.rest()) continue;
        last_rested_ = next->first;
        ++rested;
    }
}

}  // namespace hawser::route
