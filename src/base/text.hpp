#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace hawser {

std::string_view trimmed(std::string_view text);
std::string lower_case(std::string_view text);
std::string upper_case(std::string_view text);

// Nothing, unless all of the text is one decimal number.
std::optional<std::int64_t> parse_integer(std::string_view text);

// The trimmed, non-empty pieces between separators.
std::vector<std::string_view> split(std::string_view text, char separator);

std::string joined(std::span<const std::string> pieces, std::string_view separator);

// The bytes in the UTF-8 character that the text starts with, or 0 if it starts with none.
std::size_t character_length(std::string_view text);

// For a terminal: control characters, and bytes that are not UTF-8, are spelt as \x1b.
std::string printable(std::string_view text);

// The candidate that `word` is most likely a misspelling of, if any is close.
std::optional<std::string_view> nearest(std::string_view word, std::span<const std::string_view> candidates);

}  // namespace hawser
