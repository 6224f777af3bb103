#include "launcher/placement/rank_file.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "base/text.hpp"
#include "base/text_file.hpp"

namespace hawser::launcher::placement {
namespace {

constexpr std::size_t largest_rank_file = 16 << 20;

// "2-3", "1:0,2", "1:*" or "S1:C0-3", or several of those with semicolons between.
std::optional<CpuList> parse_slots(std::string_view text) {
    std::string plain = lower_case(text);
    std::erase_if(plain, [](char letter) { return letter == 's' || letter == 'c'; });
    CpuList slots;
    for (const std::string_view piece : split(plain, ';')) {
        const std::size_t colon = piece.find(':');
        const std::string_view numbers = piece.substr(colon + 1);
        auto list = numbers == "*" ? CpuList{{0, CpuRange::to_the_end}} : parse_cpu_list(numbers);
        if (!list) return std::nullopt;
        if (colon != std::string_view::npos) {
            const std::int64_t package = parse_integer(piece.substr(0, colon)).value_or(-1);
            if (package < 0 || package >= most_cpus) return std::nullopt;
            for (CpuRange& range : *list) range.package = static_cast<int>(package);
        }
        slots.insert(slots.end(), list->begin(), list->end());
    }
    if (slots.empty()) return std::nullopt;
    return slots;
}

}  // namespace

Result<RankFile> read_rank_file(const std::string& path) {
    const auto text = read_text_file("rank file", path, largest_rank_file);
    if (!text) return text.error();
    std::string plain = with_plain_spaces(*text);
    std::ranges::replace(plain, '=', ' ');
    std::map<std::int64_t, std::pair<std::string_view, CpuList>> lines;  // By rank.
    for (const TextLine& line : meaningful_lines(plain)) {
        const auto bad_line = [&](std::string_view problem) {
            return Error{Fault::invalid,
                         fmt::format("rank file {}, line {}: {}", path, line.number, problem)};
        };
        const auto words = split(line.text, ' ');
        const bool has_form = words.size() == 5 && lower_case(words[0]) == "rank" &&
                              (lower_case(words[3]) == "slot" || lower_case(words[3]) == "slots");
        const std::int64_t rank = has_form ? parse_integer(words[1]).value_or(-1) : -1;
        if (rank < 0) return bad_line("a line is 'rank NUMBER=HOST slot=CORES'");
        auto slots = parse_slots(words[4]);
        if (!slots) return bad_line("the slot must be cores, as in 0-3, or a package's cores, as in 1:0-3");
        if (!lines.try_emplace(rank, words[2], std::move(*slots)).second)
            return bad_line(fmt::format("rank {} has a line already", rank));
    }
    RankFile file;
    for (auto& [rank, line] : lines) {
        if (rank != std::ssize(file.hosts)) break;
        file.hosts.emplace_back(line.first);
        file.cpus.push_back(std::move(line.second));
    }
    if (lines.empty() || file.hosts.size() < lines.size())
        return Error{Fault::invalid,
                     fmt::format("rank file {} has no line for rank {}", path, file.hosts.size())};
    return file;
}

}  // namespace hawser::launcher::placement
