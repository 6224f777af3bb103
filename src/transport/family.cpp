#include "transport/family.hpp"

#include <bit>
#include <cstring>
#include <tuple>

namespace hawser::transport {

std::optional<job::Handshake> Call::handshake(const Directory& directory, std::uint64_t purpose,
                                              const job::Token& listener_nonce) const {
    const auto secret = directory.secret(dialler == directory.self() ? listener : dialler);
    if (!secret) return std::nullopt;
    const auto names = std::bit_cast<job::Token>(std::array{dialler, listener});
    const auto details = std::bit_cast<job::Token>(std::array<std::uint64_t, 4>{purpose, dialler_module});
    return job::Handshake{job::Handshake{*secret, names, details}.prove(job::Side::dialer), nonce,
                          listener_nonce};
}

RailIdentity Call::identity(bool dialled_here, std::uint32_t listener_module) const {
    std::uint64_t id = 0;
    std::memcpy(&id, nonce.data(), sizeof id);
    return {id, dialled_here ? listener_module : static_cast<std::uint32_t>(dialler_module), dialled_here,
            std::tie(dialler.job, dialler.rank) < std::tie(listener.job, listener.rank)};
}

}  // namespace hawser::transport
