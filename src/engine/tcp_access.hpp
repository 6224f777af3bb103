// An engine's TCP: its sockets, the cards of the job's ranks, and the helper thread.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "engine/engine.hpp"
#include "engine/helper.hpp"
#include "transport/tcp/tcp.hpp"

namespace hawser {

class TcpAccess final : public Engine::Attachment, private transport::tcp::Directory {
public:
    explicit TcpAccess(Engine& engine) : engine_(engine) {}

    // Every rank of the job must call this, since it exchanges their cards.
    Result<> open(bool beside_shared_memory);

private:
    ProcessName name(PeerId peer) const override { return engine_.peers().name(peer); }
    std::string_view card(PeerId peer) const override;
    std::optional<PeerId> admit(ProcessName name) override { return engine_.peers().find(name); }

    Engine& engine_;
    std::vector<std::string> cards_;
    std::unique_ptr<transport::tcp::Tcp> tcp_;
    std::unique_ptr<Helper> helper_;
};

}  // namespace hawser
