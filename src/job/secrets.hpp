// Secrets, and the keys that are made from them.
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

// Base 64 as URLs have it, without padding: it has neither blanks nor =.
std::string to_base64(std::string_view bytes);
std::optional<std::string> from_base64(std::string_view text);

// A key for one purpose, from which the first cannot be worked out.
Token derive(const Token& key, std::string_view purpose);

// Authenticated encryption, for a key that is used only once. Nothing unseals unless it is whole.
std::string seal(const Token& key, std::string_view bytes);
std::optional<std::string> unseal(const Token& key, std::string_view sealed);

// X25519. Jobs with different secrets swap their public keys, and each then works out the same common key.
// There is none for a public key that is invalid.
Token public_key(const Token& secret);
std::optional<Token> common_key(const Token& secret, const Token& their_public_key);

}  // namespace hawser::job
