// An engine's networks: each family in use, and the cards by which its peers are found on them.
#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "engine/engine.hpp"
#include "transport/family.hpp"

namespace hawser {

class NetworkAccess final : public Engine::Attachment {
public:
    explicit NetworkAccess(Engine& engine) : engine_(engine) {}

    // Every rank of the job must call this, since it exchanges their cards.
    Result<> open(bool beside_shared_memory);

private:
    // One family's part of each card.
    struct View final : transport::Directory {
        View(NetworkAccess& whole, std::size_t position) : access(whole), part(position) {}

        ProcessName self() const override { return name(access.engine_.peers().self()); }
        ProcessName name(PeerId peer) const override { return access.engine_.peers().name(peer); }
        std::string_view card(PeerId peer) const override;
        std::optional<job::Token> secret(ProcessName) const override { return access.engine_.job().secret(); }
        std::optional<PeerId> admit(ProcessName name) override { return access.engine_.peers().find(name); }

        NetworkAccess& access;
        std::size_t part;
        std::unique_ptr<transport::Family> family;  // Null if this process does not use it.
    };

    Result<> open_families(bool beside_shared_memory);
    std::string own_card() const;
    void offer_direct_writes();
    Result<> start();

    Engine& engine_;
    std::vector<std::unique_ptr<View>> views_;
    std::vector<std::vector<std::string>> cards_;  // By peer, and then by family.
};

}  // namespace hawser
