#include "launcher/coordinator/host_list.hpp"

#include <arpa/inet.h>
#include <fmt/format.h>

#include <algorithm>
#include <cctype>

#include "base/text.hpp"
#include "base/text_file.hpp"
#include "job/cores.hpp"
#include "job/protocol.hpp"

namespace hawser::launcher {
namespace {

constexpr std::size_t largest_file = 16 << 20;
constexpr std::size_t longest_host_name = 255;
constexpr auto nowhere = std::string_view::npos;

Error bad_host(std::string_view word, std::string_view problem) {
    std::string shown(word.substr(0, 60));
    std::replace_if(
        shown.begin(), shown.end(), [](unsigned char letter) { return std::isprint(letter) == 0; }, '?');
    return {Fault::invalid, fmt::format("'{}' {}", shown, problem)};
}

Result<> read_slots(std::string_view text, int& count) {
    // No other host has been reached yet, so they are taken to be like this one.
    const auto number = text == "*" || text == "auto" ? job::usable_cores() : parse_integer(text);
    if (!number || *number < 0 || *number > job::most_ranks)
        return bad_host(text, fmt::format("is not a number of slots from 0 to {}", job::most_ranks));
    count = static_cast<int>(*number);
    return {};
}

bool is_ipv6_address(std::string_view text) {
    in6_addr address{};
    return inet_pton(AF_INET6, std::string(text.substr(0, text.find('%'))).c_str(), &address) == 1;
}

// NAME, NAME:SLOTS, or mpirun_rsh's NAME:SLOTS:ADAPTER.
Result<HostEntry> read_host(std::string_view word) {
    std::string_view name = is_ipv6_address(word) ? word : word.substr(0, word.find(':'));
    std::string_view rest = word.substr(name.size());
    if (const std::size_t close = word.find(']'); word.starts_with('[') && close != nowhere) {
        name = word.substr(1, close - 1);
        rest = word.substr(close + 1);
    }
    if (!rest.empty() && !rest.starts_with(':')) return bad_host(word, "is not a host name");
    if (const auto checked = check_host_name(name); !checked) return checked.error();
    HostEntry entry{std::string(name)};
    if (!rest.empty())
        if (const auto read = read_slots(rest.substr(1, rest.find(':', 1) - 1), entry.slots); !read)
            return read.error();
    return entry;
}

// Blanks around = mean nothing.
std::string squeezed(std::string_view line) {
    std::string plain;
    for (const char letter : line) {
        if (letter == '=' && plain.ends_with(' ')) plain.pop_back();
        if (letter != ' ' || !(plain.ends_with(' ') || plain.ends_with('='))) plain += letter;
    }
    return plain;
}

Result<HostEntry> read_line(std::string_view line) {
    const std::string plain = squeezed(line);
    const auto words = split(plain, ' ');
    auto entry = read_host(words.front());
    bool counted = false;
    for (std::size_t i = 1; entry && i < words.size(); ++i) {
        const std::size_t equals = words[i].find('=');
        const std::string key = equals == nowhere ? "" : lower_case(words[i].substr(0, equals));
        const std::string_view value = words[i].substr(equals + 1);
        // Grid Engine follows the count with a queue and a range of processors.
        if (i == 2 && parse_integer(words[1]) && equals == nowhere && words[i].find('@') != nowhere) break;
        Result<> read;
        if (key == "slots" || key == "cpu" || key == "count" || (i == 1 && parse_integer(words[i]))) {
            read = read_slots(value, entry->slots);
            counted = true;
        } else if (key == "max_slots" || key == "max-slots") {
            read = read_slots(value, entry->most_slots);
            if (!counted) entry->slots = entry->most_slots;
        } else if (key == "user" || key == "username") {
            read = check_host_name(entry->name = fmt::format("{}@{}", value, entry->name));
        } else if (key == "port") {
            const std::int64_t port = parse_integer(value).value_or(0);
            if (port < 1 || port > UINT16_MAX) return bad_host(value, "is not a port from 1 to 65535");
            entry->port = static_cast<int>(port);
        } else if (key != "ifhn" && key != "binding") {
            read = bad_host(words[i], "is not understood; a line is HOST, HOST:COUNT or HOST slots=COUNT");
        }
        if (!read) return read.error();
    }
    if (entry)
        entry->counted = counted || entry->most_slots != HostEntry::unlimited ||
                         (words.front().find(':') != nowhere && !is_ipv6_address(words.front()));
    return entry;
}

}  // namespace

// The name becomes an argument of ssh, so it must not look like an option or hold shell syntax.
Result<> check_host_name(std::string_view name) {
    if (name.starts_with('-') || name.find("@-") != nowhere)
        return bad_host(name, "is not a host name: it starts with a dash");
    const auto fits = [](unsigned char letter) {
        return std::isalnum(letter) != 0 ||
               std::string_view("._-@:%").find(static_cast<char>(letter)) != nowhere;
    };
    if (name.empty() || name.size() > longest_host_name || !std::all_of(name.begin(), name.end(), fits))
        return bad_host(name, "is not a host name");
    return {};
}

Result<HostList> parse_hosts(std::string_view text) {
    HostList hosts;
    for (const std::string_view word : split(text, ',')) {
        auto entry = read_host(word);
        if (!entry) return entry.error();
        hosts.push_back(std::move(*entry));
    }
    if (hosts.empty()) return bad_host(text, "names no host");
    return hosts;
}

Result<HostList> read_host_file(const std::string& path) {
    const auto text = read_text_file("host file", path, largest_file);
    if (!text) return text.error();
    const std::string plain = with_plain_spaces(*text);
    HostList hosts;
    for (const auto& [number, line] : meaningful_lines(plain)) {
        auto entry = read_line(line);
        if (!entry)
            return Error{Fault::invalid,
                         fmt::format("host file {}, line {}: {}", path, number, entry.error().message)};
        hosts.push_back(std::move(*entry));
    }
    if (hosts.empty()) return Error{Fault::invalid, fmt::format("host file {} names no host", path)};
    return hosts;
}

}  // namespace hawser::launcher
