// An engine's networks: each family in use, and the cards by which its peers are found on them.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "engine/engine.hpp"
#include "transport/families.hpp"

namespace hawser {

class NetworkAccess final : public Engine::Attachment, public comm::RemoteDirectory {
public:
    struct Card {
        std::vector<std::string> parts;  // By family.
    };

    explicit NetworkAccess(Engine& engine) : engine_(engine) {}

    // Every rank of the job calls this, or none.
    Result<> open(bool beside_shared_memory);
    void on_card(job::PeerCard card);
    // Empty until the peer's card has come.
    std::string host_of(PeerId peer) const;

    // For other jobs. These open the networks if the job has had no need of them.
    const PeerTable& peers() const override { return engine_.peers(); }
    Result<std::string> own_details() override;
    Result<> learn(std::span<const comm::Introduction> introductions) override;
    void forget_unused(std::span<const Group* const> held) override;

private:
    // One family's part of each card.
    struct View final : transport::Directory {
        View(NetworkAccess& whole, std::size_t position) : access(whole), part(position) {}

        ProcessName self() const override { return name(access.engine_.peers().self()); }
        ProcessName name(PeerId peer) const override { return access.engine_.peers().name(peer); }
        std::string_view card(PeerId peer) const override;
        std::optional<job::Token> secret(ProcessName other) const override;
        std::optional<PeerId> admit(ProcessName name) override { return access.engine_.peers().find(name); }

        NetworkAccess& access;
        std::size_t part;
        std::unique_ptr<transport::Family> family;  // Null if this process does not use it.
    };

    struct OtherJob {
        job::Token key;
        bool shares_launcher;  // Then mpirun tells of its deaths.
    };

    struct KnownProcess {
        Card card;
        std::string host;
    };

    Result<> open_families(transport::Circumstances circumstances);
    Result<> open_late();
    Result<> learn_job(std::uint64_t job, const job::Token& public_key);
    void watch_some(const std::vector<PeerId>& unwatched);
    void on_peer_failed(PeerId peer);
    void mind_watched_peer(PeerId peer);
    Card own_card() const;
    const KnownProcess* find(PeerId peer) const;
    bool fetch_card(PeerId peer);
    void keep(job::PeerCard card);
    void look_for_cards();
    void offer_rdma();
    Result<> start();

    Engine& engine_;
    std::vector<std::unique_ptr<View>> views_;
    std::map<PeerId, KnownProcess> ranks_;  // Those of this job whose cards have come.
    std::set<PeerId> awaited_;
    Duration asked_at_{};
    Timer card_timer_{engine_.progress().timers(),
                      FunctionRef<void()>::to<&NetworkAccess::look_for_cards>(*this)};
    bool has_published_ = false;
    std::string unused_device_;
    std::optional<Result<>> late_opening_;
    std::map<std::uint64_t, OtherJob> other_jobs_;
    std::map<PeerId, KnownProcess> remote_processes_;  // Those of other jobs.
};

}  // namespace hawser
