// Turns messages into bytes and back. A message lists its members in `fields`; a set of messages is
// a variant, whose index is the first byte. Integers are little-endian, and lengths come first.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <variant>
#include <vector>

namespace hawser::job {

template <typename T>
concept WireNumber = std::is_integral_v<T> || std::is_enum_v<T>;

template <typename T>
concept WireRecord = std::is_class_v<T>;

class WireWriter {
public:
    explicit WireWriter(std::string& bytes) : bytes_(bytes) {}

    template <WireNumber T>
    void put(T number) {
        for (std::size_t i = 0; i < sizeof number; ++i)
            bytes_ += static_cast<char>(static_cast<std::uint64_t>(number) >> 8 * i);
    }
    void put(const std::string& text) {
        put(static_cast<std::uint32_t>(text.size()));
        bytes_ += text;
    }
    template <typename T>
    void put(const std::vector<T>& items) {
        put(static_cast<std::uint32_t>(items.size()));
        for (const T& item : items) put(item);
    }
    template <typename T, std::size_t count>
    void put(const std::array<T, count>& items) {
        for (const T& item : items) put(item);
    }
    template <typename... Messages>
    void put(const std::variant<Messages...>& any) {
        put(static_cast<std::uint8_t>(any.index()));
        std::visit([&](const auto& message) { this->put(message); }, any);
    }
    template <WireRecord Message>
    void put(const Message& message) {
        if constexpr (!std::is_empty_v<Message>)
            std::apply([&](const auto&... field) { (this->put(field), ...); }, Message::fields(message));
    }

private:
    std::string& bytes_;
};

// Each `get` says whether the bytes held such a value. None trusts a length.
class WireReader {
public:
    explicit WireReader(std::string_view bytes) : rest_(bytes) {}

    bool at_end() const { return rest_.empty(); }

    template <WireNumber T>
    bool get(T& number) {
        if (rest_.size() < sizeof number) return false;
        std::uint64_t value = 0;
        for (std::size_t i = 0; i < sizeof number; ++i)
            value |= std::uint64_t{static_cast<unsigned char>(rest_[i])} << 8 * i;
        number = static_cast<T>(value);
        rest_.remove_prefix(sizeof number);
        return true;
    }
    bool get(std::string& text) {
        std::uint32_t length = 0;
        if (!get(length) || length > rest_.size()) return false;
        text = rest_.substr(0, length);
        rest_.remove_prefix(length);
        return true;
    }
    template <typename T>
    bool get(std::vector<T>& items) {
        std::uint32_t count = 0;
        if (!get(count) || count > rest_.size()) return false;
        items.clear();
        while (items.size() < count)
            if (!get(items.emplace_back())) return false;
        return true;
    }
    template <typename T, std::size_t count>
    bool get(std::array<T, count>& items) {
        for (T& item : items)
            if (!get(item)) return false;
        return true;
    }
    template <typename... Messages>
    bool get(std::variant<Messages...>& any) {
        std::uint8_t kind = 0;
        std::uint8_t index = 0;
        return get(kind) && ((index++ == kind && get(any.template emplace<Messages>())) || ...);
    }
    template <WireRecord Message>
    bool get(Message& message) {
        if constexpr (std::is_empty_v<Message>)
            return true;
        else
            return std::apply([&](auto&... field) { return (this->get(field) && ...); },
                              Message::fields(message));
    }

private:
    std::string_view rest_;
};

template <typename Message>
std::string encode(const Message& message) {
    std::string bytes;
    WireWriter(bytes).put(message);
    return bytes;
}

// Nothing, unless the bytes are exactly one message.
template <typename Message>
std::optional<Message> decode(std::string_view bytes) {
    std::optional<Message> message(std::in_place);
    if (WireReader reader(bytes); !reader.get(*message) || !reader.at_end()) message.reset();
    return message;
}

}  // namespace hawser::job
