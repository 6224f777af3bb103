#include "cli/doctor/protocol.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <sodium/utils.h>
#include <unistd.h>

#include <array>

#include "base/shortage.hpp"
#include "base/text.hpp"

namespace hawser::cli::doctor {
namespace {

constexpr std::string_view marker = "hawser-doctor ";
constexpr std::size_t longest_line = 64 << 20;
constexpr std::size_t longest_version = 40;

// Empty, if it is not hex.
std::string from_hex(std::string_view hex) {
    std::string bytes(hex.size() / 2, '\0');
    const int refused = sodium_hex2bin(reinterpret_cast<unsigned char*>(bytes.data()), bytes.size(),
                                       hex.data(), hex.size(), nullptr, nullptr, nullptr);
    return refused == 0 ? bytes : std::string();
}

}  // namespace

std::string line_of(std::string_view message) {
    const std::vector<unsigned char> bytes(message.begin(), message.end());
    return fmt::format("{}{} {:02x}\n", marker, HAWSER_VERSION, fmt::join(bytes, ""));
}

bool LineReader::read(int descriptor) {
    std::array<char, 64 << 10> block;
    const ssize_t got = ::read(descriptor, block.data(), block.size());
    if (got < 0) return worth_retrying();
    unread_.append(block.data(), got);
    return got != 0 && unread_.size() <= longest_line;
}

std::optional<LineReader::Line> LineReader::next() {
    for (std::size_t end = 0; (end = unread_.find('\n')) != std::string::npos;) {
        const std::string line = unread_.substr(0, end);
        unread_.erase(0, end + 1);
        const std::size_t start = line.find(marker);
        if (start == std::string::npos) continue;
        const auto words = split(std::string_view(line).substr(start + marker.size()), ' ');
        if (words.empty()) continue;
        return Line{std::string(words[0].substr(0, longest_version)),
                    words.size() > 1 ? from_hex(words[1]) : ""};
    }
    return std::nullopt;
}

}  // namespace hawser::cli::doctor
