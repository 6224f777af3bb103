// Failover: makes one reliable transport out of networks whose rails can fail.
// It has no descriptor or thread of its own, and takes all of its time from the engine's clock.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "job/rank_status.hpp"
#include "route/link/peer_link.hpp"

namespace hawser::route {

class Links final : public transport::Transport, private transport::NetworkListener {
public:
    // The networks must outlive every poll, and last resorts come last.
    // `host_of` gives what messages call a peer's host. Peers below `job_size` are ranks.
    Links(Services& services, std::string name, std::vector<transport::Network*> networks,
          FunctionRef<std::string(PeerId)> host_of, std::size_t job_size = 0);

    std::string_view name() const override { return name_; }
    void open(const transport::Inbox& inbox) override;
    transport::Reach reach(PeerId peer) override;
    void forget(PeerId peer) override { link_to(peer).end(transport::Parting::abrupt); }
    void close() override;
    bool closed() const override;

    // Even for a peer that no network can dial, since the peer may dial here.
    link::PeerLink& link_to(PeerId peer);

    // Whether the peer has ended, or has never exchanged anything with this process.
    bool can_forget(PeerId peer) const;
    // Frees all that is kept for such a peer. Nothing may refer to its endpoint.
    void release(PeerId peer);

    // This host has a fast device that none of the networks uses. That is said if it comes to matter.
    void note_unused_device(std::string reason) { context_.unused_device = std::move(reason); }
    // See LinkContext. Until on_card_fetched(), a peer counts as reachable, and waits without limit: it may
    // have yet to start MPI.
    void fetch_cards_by(FunctionRef<bool(PeerId)> fetch) { context_.fetch_card = fetch; }
    void on_card_fetched(PeerId peer) {
        if (const auto known = links_.find(peer); known != links_.end()) known->second.dialler.search();
    }
    // Every peer that is reached from now on is told the card, as if it had changed.
    void on_card_changed(std::string_view card) override;

    bool at_rest() const;
    std::vector<job::Rail> rails() const;

private:
    transport::RailListener* on_rail(transport::Network& network, PeerId peer,
                                     transport::Rail& rail) override;
    void on_module_error(transport::Network& network, std::string_view reason) override;
    void on_module_restored(transport::Network& network) override;
    void on_shortage() override;
    void on_notification(PeerId peer, std::uint32_t notification) override {
        if (context_.inbox->on_notification) context_.inbox->on_notification(peer, notification);
    }
    void on_module_added(transport::Network& network) override;

    std::string name_;
    link::LinkContext context_;
    std::map<PeerId, link::PeerLink> links_;
    PeerId last_rested_{};
};

}  // namespace hawser::route
