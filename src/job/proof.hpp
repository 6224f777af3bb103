// Two ends of a connection show each other that they hold the job's secret, without sending it.
// Each picks a fresh nonce, and each answers with a keyed hash of both nonces and of its own side.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/result.hpp"

namespace hawser::job {

using Token = std::array<unsigned char, 32>;

// A fresh secret or nonce.
Result<Token> random_token();
Result<std::uint64_t> random_job_id();

std::string to_hex(const Token& token);
std::optional<Token> token_from_hex(std::string_view text);

// Part of the hash, so that nobody can pass one side's proof off as the other's.
enum class Side : std::uint8_t { dialer, listener };

struct Handshake {
    Token prove(Side side) const;
    bool verify(Side side, const Token& proof) const;

    Token secret;
    Token dialer_nonce;
    Token listener_nonce;
};

}  // namespace hawser::job
