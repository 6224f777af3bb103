#include "base/text.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>
#include <numeric>

#include "base/text_file.hpp"

namespace hawser {
namespace {

// ASCII only: the application's locale must not change how a setting reads.
std::string with_case(std::string_view text, char from, char to) {
    std::string result(text);
    for (char& letter : result)
        if (letter >= from && letter < from + 26) letter = static_cast<char>(letter - from + to);
    return result;
}

std::size_t edit_distance(std::string_view a, std::string_view b) {
    std::vector<std::size_t> row(b.size() + 1);
    std::iota(row.begin(), row.end(), 0);
    for (const char letter : a) {
        std::size_t diagonal = row[0]++;
        for (std::size_t i = 1; i <= b.size(); ++i) {
            const std::size_t best = std::min({row[i] + 1, row[i - 1] + 1, diagonal + (letter != b[i - 1])});
            diagonal = std::exchange(row[i], best);
        }
    }
    return row.back();
}

}  // namespace

std::string_view trimmed(std::string_view text) {
    constexpr std::string_view blanks = " \t\r\n";
    const std::size_t first = text.find_first_not_of(blanks);
    if (first == std::string_view::npos) return {};
    return text.substr(first, text.find_last_not_of(blanks) - first + 1);
}

std::string lower_case(std::string_view text) { return with_case(text, 'A', 'a'); }
std::string upper_case(std::string_view text) { return with_case(text, 'a', 'A'); }

std::optional<std::int64_t> parse_integer(std::string_view text) {
    std::int64_t number = 0;
    const auto [end, problem] = std::from_chars(text.begin(), text.end(), number);
    if (problem != std::errc{} || end != text.end()) return std::nullopt;
    return number;
}

std::vector<std::string_view> split(std::string_view text, char separator) {
    std::vector<std::string_view> pieces;
    while (!text.empty()) {
        const std::size_t end = std::min(text.find(separator), text.size());
        if (const auto piece = trimmed(text.substr(0, end)); !piece.empty()) pieces.push_back(piece);
        text.remove_prefix(std::min(end + 1, text.size()));
    }
    return pieces;
}

std::string joined(std::span<const std::string> pieces, std::string_view separator) {
    return fmt::to_string(fmt::join(pieces, separator));
}

std::size_t character_length(std::string_view text) {
    if (text.empty()) return 0;
    if (static_cast<unsigned char>(text[0]) < 0x80) return 1;
    // glibc takes codes past Unicode's last, U+10FFFF, so those are refused here.
    std::string code(sizeof(wchar_t), '\0');
    return text < "\xf4\x90" ? convert_text(text, "UTF-8", code, "WCHAR_T") : 0;
}

std::string printable(std::string_view text) {
    std::string safe;
    while (!text.empty()) {
        const std::size_t length = character_length(text);
        const auto first = static_cast<unsigned char>(text[0]);
        const bool plain = length != 0 && first >= 0x20 && first != 0x7f &&
                           (first != 0xc2 || static_cast<unsigned char>(text[1]) >= 0xa0);
        if (plain)
            safe += text.substr(0, length);
        else
            safe += fmt::format("\\x{:02x}", first);
        text.remove_prefix(plain ? length : 1);
    }
    return safe;
}

std::optional<std::string_view> nearest(std::string_view word, std::span<const std::string_view> candidates) {
    std::optional<std::string_view> best;
    std::size_t to_beat = word.size() / 3 + 2;
    for (const std::string_view candidate : candidates) {
        if (const std::size_t distance = edit_distance(word, candidate); distance < to_beat) {
            best = candidate;
            to_beat = distance;
        }
    }
    return best;
}

}  // namespace hawser
