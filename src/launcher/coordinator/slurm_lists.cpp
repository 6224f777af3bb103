#include "launcher/coordinator/slurm_lists.hpp"

#include <fmt/format.h>

#include <optional>

#include "base/text.hpp"
#include "job/protocol.hpp"

namespace hawser::launcher {
namespace {

using Names = std::vector<std::string>;

constexpr auto absent = std::string_view::npos;
constexpr auto most_nodes = static_cast<std::size_t>(job::most_ranks);
constexpr std::size_t longest_pattern_of_a_name = 255;

Error too_many() { return {Fault::invalid, fmt::format("it has more than {} nodes", most_nodes)}; }

Error bad_list(std::string_view text, std::string_view wanted) {
    return {Fault::invalid, fmt::format("'{:.60}' is not {}", text, wanted)};
}

std::optional<std::int64_t> digits(std::string_view text) {
    return text.size() > 18 || text.find_first_not_of("0123456789") != absent ? std::nullopt
                                                                              : parse_integer(text);
}

// "08-10,15". Numbers are as wide as the first of their range.
Result<Names> expand_ranges(std::string_view text) {
    Names numbers;
    for (const std::string_view range : split(text, ',')) {
        const std::string_view start = range.substr(0, range.find('-'));
        const auto first = digits(start);
        const auto last = digits(range.substr(range.find('-') + 1));
        if (!first || !last || *last < *first) return bad_list(range, "a range of numbers");
        if (numbers.size() + (*last - *first) >= most_nodes) return too_many();
        for (std::int64_t number = *first; number <= *last; ++number)
            numbers.push_back(fmt::format("{:0{}}", number, start.size()));
    }
    if (numbers.empty()) return bad_list(text, "a range of numbers");
    return numbers;
}

// Takes one name, with its ranges, from the front of `rest`.
Result<Names> expand_name(std::string_view& rest) {
    Names names{""};
    while (true) {
        const std::string_view letters = rest.substr(0, rest.find_first_of("[,"));
        if (names.back().size() + letters.size() > longest_pattern_of_a_name)
            return bad_list(rest, "a node's name");
        for (std::string& name : names) name += letters;
        rest.remove_prefix(letters.size());
        if (!rest.starts_with('[')) return names;
        const std::size_t close = rest.find(']');
        if (close == absent) return bad_list(rest, "closed by a bracket");
        const auto numbers = expand_ranges(rest.substr(1, close - 1));
        if (!numbers) return numbers.error();
        if (names.size() * numbers->size() > most_nodes) return too_many();
        Names longer;
        for (const std::string& name : names)
            for (const std::string& number : *numbers) longer.push_back(name + number);
        names = std::move(longer);
        rest.remove_prefix(close + 1);
    }
}

}  // namespace

Result<Names> expand_node_list(std::string_view text) {
    Names nodes;
    for (std::string_view rest = trimmed(text); !rest.empty(); rest.remove_prefix(rest.starts_with(','))) {
        const auto names = expand_name(rest);
        if (!names) return names.error();
        if (nodes.size() + names->size() > most_nodes) return too_many();
        nodes.insert(nodes.end(), names->begin(), names->end());
    }
    if (nodes.empty()) return Error{Fault::invalid, "it names no node"};
    return nodes;
}

Result<std::vector<int>> expand_counts(std::string_view text) {
    std::vector<int> counts;
    for (const std::string_view item : split(text, ',')) {
        const std::size_t open = item.ends_with(')') ? item.find("(x") : absent;
        const auto count = digits(item.substr(0, open));
        const auto times = open == absent ? 1 : digits(item.substr(open + 2, item.size() - open - 3));
        if (!count || !times || *count > job::most_ranks) return bad_list(item, "a count, or COUNT(xNODES)");
        if (counts.size() + *times > most_nodes) return too_many();
        counts.insert(counts.end(), *times, static_cast<int>(*count));
    }
    return counts;
}

}  // namespace hawser::launcher
