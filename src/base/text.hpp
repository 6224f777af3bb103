#pragma once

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

// The candidate that `word` is most likely a misspelling of, if any is close.
std::optional<std::string_view> nearest(std::string_view word, std::span<const std::string_view> candidates);

}  // namespace hawser
