#include "job/secrets.hpp"

#include <fcntl.h>
#include <sodium.h>
#include <sys/random.h>

#include <cstring>

#include "base/descriptor.hpp"
#include "base/shortage.hpp"

namespace hawser::job {

static_assert(sizeof(Token) == crypto_auth_KEYBYTES);
static_assert(sizeof(Token) == crypto_auth_BYTES);
static_assert(sizeof(Token) == crypto_box_PUBLICKEYBYTES);
static_assert(sizeof(Token) == crypto_box_BEFORENMBYTES);

constexpr std::string_view private_key_purpose = "meeting other jobs";
constexpr std::array<unsigned char, crypto_secretbox_NONCEBYTES> only_nonce{};
constexpr int base64_alphabet = sodium_base64_VARIANT_URLSAFE_NO_PADDING;

// libsodium aborts when the kernel refuses it random bytes, in sodium_init() too. Its functions that are used
// here have no state, and need no such start.
Result<Token> random_token() {
    Token token;
    const auto size = std::ssize(token);
    if (despite_shortage([&] { return getrandom(token.data(), size, 0); }) == size) return token;
    const Descriptor device(open("/dev/urandom", O_RDONLY | O_CLOEXEC));
    if (device && read(device.get(), token.data(), size) == size) return token;
    return system_error("cannot get random bytes");
}

Result<std::uint64_t> random_job_id() {
    const auto token = random_token();
    if (!token) return token.error();
    std::uint64_t id = 0;
    std::memcpy(&id, token->data(), sizeof id);
    return id;
}

std::string to_hex(const Token& token) {
    std::array<char, 2 * sizeof token + 1> text;
    return sodium_bin2hex(text.data(), text.size(), token.data(), token.size());
}

std::optional<Token> token_from_hex(std::string_view text) {
    Token token;
    if (text.size() != 2 * token.size() ||
        sodium_hex2bin(token.data(), token.size(), text.data(), text.size(), nullptr, nullptr, nullptr) != 0)
        return std::nullopt;
    return token;
}

std::string to_base64(std::string_view bytes) {
    std::string text(sodium_base64_encoded_len(bytes.size(), base64_alphabet), '\0');
    return sodium_bin2base64(text.data(), text.size(), reinterpret_cast<const unsigned char*>(bytes.data()),
                             bytes.size(), base64_alphabet);
}

std::optional<std::string> from_base64(std::string_view text) {
    std::string bytes(text.size(), '\0');
    std::size_t length = 0;
    if (sodium_base642bin(reinterpret_cast<unsigned char*>(bytes.data()), bytes.size(), text.data(),
                          text.size(), nullptr, &length, nullptr, base64_alphabet) != 0)
        return std::nullopt;
    return bytes.substr(0, length);
}

Token derive(const Token& key, std::string_view purpose) {
    Token derived;
    crypto_auth(derived.data(), reinterpret_cast<const unsigned char*>(purpose.data()), purpose.size(),
                key.data());
    return derived;
}

std::string seal(const Token& key, std::string_view bytes) {
    std::string sealed(bytes.size() + crypto_secretbox_MACBYTES, '\0');
    crypto_secretbox_easy(reinterpret_cast<unsigned char*>(sealed.data()),
                          reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size(),
                          only_nonce.data(), key.data());
    return sealed;
}

std::optional<std::string> unseal(const Token& key, std::string_view sealed) {
    if (sealed.size() < crypto_secretbox_MACBYTES) return std::nullopt;
    std::string bytes(sealed.size() - crypto_secretbox_MACBYTES, '\0');
    if (crypto_secretbox_open_easy(reinterpret_cast<unsigned char*>(bytes.data()),
                                   reinterpret_cast<const unsigned char*>(sealed.data()), sealed.size(),
                                   only_nonce.data(), key.data()) != 0)
        return std::nullopt;
    return bytes;
}

Token public_key(const Token& secret) {
    Token key;
    crypto_scalarmult_base(key.data(), derive(secret, private_key_purpose).data());
    return key;
}

std::optional<Token> common_key(const Token& secret, const Token& their_public_key) {
    Token key;
    if (crypto_box_beforenm(key.data(), their_public_key.data(),
                            derive(secret, private_key_purpose).data()) != 0)
        return std::nullopt;
    return key;
}

}  // namespace hawser::job
