// One rank's verbs modules, on simulated adapters.
#pragma once

#include "engine/engine.hpp"
#include "hardware.hpp"
#include "transport/verbs/verbs.hpp"

namespace hawser::simulator::rdma {

class Ports final : private transport::Directory {
public:
    Ports(Hardware& hardware, Engine& engine, const std::function<void()>& wake)
        : hardware_(hardware), peers_(engine.peers()) {
        Services& services = engine.services();
        const std::size_t setting = services.settings.registered_memory;
        verbs_ = std::move(*transport::verbs::open_over(
            hardware.install(wake), {setting != 0 ? setting : SIZE_MAX, "it is simulated"}, services, *this,
            {.job_size = static_cast<int>(peers_.size())}, hardware.reasons_against.emplace_back()));
        hardware.cards.push_back(verbs_ ? verbs_->card() : std::string());
        engine.offer_rdma_to_collectives(verbs_ ? modules().front() : nullptr);
    }

    std::vector<transport::Network*> modules() const {
        return verbs_ ? verbs_->modules() : std::vector<transport::Network*>();
    }

private:
    ProcessName self() const override { return name(peers_.self()); }
    ProcessName name(PeerId peer) const override { return peers_.name(peer); }
    std::string_view card(PeerId peer) const override {
        return peer == peers_.self() ? std::string_view() : hardware_.cards[index_of(peer)];
    }
    std::optional<job::Token> secret(ProcessName) const override { return job::Token{}; }
    std::optional<PeerId> admit(ProcessName caller) override { return peers_.find(caller); }

    Hardware& hardware_;
    PeerTable& peers_;
    std::unique_ptr<transport::Family> verbs_;
};

}  // namespace hawser::simulator::rdma
