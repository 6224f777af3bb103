// What tcp, verbs and ofi have in common: each is a family of networks, one to a device or interface.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "group/peer.hpp"
#include "job/proof.hpp"
#include "transport/network.hpp"

namespace hawser::transport {

// Who the peers are, as one family sees them.
class Directory {
public:
    virtual ProcessName self() const = 0;
    virtual ProcessName name(PeerId peer) const = 0;
    // What the peer's family of this kind gave as its card. Empty if there is none.
    virtual std::string_view card(PeerId peer) const = 0;
    // What this process shares with that one, and with no stranger.
    virtual std::optional<job::Token> secret(ProcessName other) const = 0;
    // For a caller that has proved the secret.
    virtual std::optional<PeerId> admit(ProcessName name) = 0;

protected:
    ~Directory() = default;
};

class Family {
public:
    virtual ~Family() = default;

    // How peers find this process.
    virtual std::string card() const = 0;
    // Every one must be opened before the next poll.
    virtual std::vector<Network*> modules() const = 0;
};

// One process dialling another.
struct Call {
    // The key of its handshake is good for this pair and `purpose` alone, so another process of the job
    // cannot answer in the listener's place. Nothing, if the two share no secret.
    std::optional<job::Handshake> handshake(const Directory& directory, std::uint64_t purpose,
                                            const job::Token& listener_nonce = {}) const;
    RailIdentity identity(bool dialled_here, std::uint32_t listener_module) const;

    ProcessName dialler;
    ProcessName listener;
    std::uint64_t dialler_module;
    job::Token nonce;
};

}  // namespace hawser::transport
