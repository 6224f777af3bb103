#include "launcher/coordinator/placement_options.hpp"

#include <algorithm>
#include <cstdlib>

#include "base/text.hpp"
#include "launcher/coordinator/slurm_lists.hpp"

namespace hawser::launcher {
namespace {

using placement::Level;

// What --map-by takes in place of an object, or after one. False if the word is neither.
Result<bool> read_mapping_qualifier(Parser& parser, std::string_view typed) {
    PlacementPolicy& hosts = parser.line.placement;
    placement::MapBy& map_by = parser.line.request.map_by;
    const std::string word = lower_case(typed);
    const std::string_view value = typed.substr(typed.find('=') + 1);
    if (word.starts_with("pe=")) {
        const std::int64_t count = parse_integer(value).value_or(0);
        if (count < 1 || count > placement::most_cpus) return parser.expected("a number of cores after PE=");
        map_by.cpus_per_rank = static_cast<int>(count);
    } else if (word.starts_with("pe-list=")) {
        map_by.cpu_list = placement::parse_cpu_list(value).value_or(placement::CpuList{});
        if (map_by.cpu_list.empty()) return parser.expected("a list of cores after pe-list=, as in 0-3,8");
    } else if (word.starts_with("file=") && !value.empty()) {
        (hosts.sequential ? parser.line.host_file : parser.line.request.rank_file) = value;
    } else if (abbreviates(word, "oversubscribe")) {
        hosts.oversubscribes = parser.line.request.oversubscribes = true;
    } else if (abbreviates(word, "nooversubscribe")) {
        hosts.oversubscribes = parser.line.request.oversubscribes = false;
    } else if (abbreviates(word, "nolocal")) {
        hosts.uses_own_host = false;
    } else if (abbreviates(word, "hwtcpus") || abbreviates(word, "corecpus")) {
        map_by.cpu = word.starts_with('h') ? Level::hwthread : Level::core;
    } else if (abbreviates(word, "ordered")) {
        map_by.ordered = true;
    } else if (abbreviates(word, "span")) {
        map_by.spans = true;
        if (map_by.level && !map_by.names_hosts) hosts.mapping = Turn::each_object;
    } else if (word == "inherit" || word == "noinherit" || word.starts_with("display")) {
        parser.line.ignored.push_back(fmt::format("{} :{}", parser.option, word));
    } else {
        return false;
    }
    return true;
}

Result<> read_ranks_per_object(Parser& parser, std::string_view count, std::string_view object) {
    PlacementPolicy& hosts = parser.line.placement;
    placement::MapBy& map_by = parser.line.request.map_by;
    map_by.names_hosts = lower_case(object) == "node";
    map_by.level = map_by.names_hosts ? Level::host : placement::level_named(lower_case(object));
    if (!map_by.level) return parser.expected("a count and an object, as in ppr:2:socket");
    map_by.source = fmt::format("{} {}", parser.option, parser.value);
    hosts.has_pattern = map_by.level == Level::host;
    return read_count(parser, count, hosts.has_pattern ? hosts.ranks_per_host : map_by.ranks_per_object);
}

// The start of --map-by's value, which replaces any earlier mapping. Returns how many words that is.
Result<std::size_t> read_mapping_policy(Parser& parser, const std::vector<std::string_view>& words) {
    PlacementPolicy& hosts = parser.line.placement;
    placement::MapBy& map_by = parser.line.request.map_by = {};
    const std::string policy = words.empty() ? "" : lower_case(words.front());
    hosts.mapping = policy == "node" ? Turn::one_rank : Turn::whole_host;
    hosts.sequential = policy == "seq";
    if (std::exchange(hosts.has_pattern, false)) hosts.ranks_per_host = 0;
    if (policy.starts_with("pe=") || policy.starts_with("pe-list=")) return 0;
    if (policy == "ppr" && words.size() >= 3) {
        if (const auto read = read_ranks_per_object(parser, words[1], words[2]); !read) return read.error();
        return 3;
    }
    map_by.names_hosts = policy == "slot" || policy == "node" || policy == "seq" || policy == "rankfile";
    map_by.level = map_by.names_hosts ? Level::host : placement::level_named(policy);
    if (!map_by.level)
        return parser.expected("slot, node, socket, numa, a cache, core, hwthread, seq or ppr:COUNT:OBJECT");
    if (map_by.names_hosts || words.size() < 2 || !parse_integer(words[1])) return 1;
    if (const auto read = read_count(parser, words[1], map_by.count); !read) return read.error();
    return 2;
}

// Variables that -env gives a program count only if there is no other, since a job has one policy.
void add_programs_variables(CommandLine& line) {
    const auto pinning = split(pinning_variables, ' ');
    for (const Segment& segment : line.segments)
        for (const auto& [name, value] : segment.variables) {
            if (std::ranges::count(pinning, name) == 0) continue;
            if (line.segments.size() == 1)
                line.request.variables[name] = value;
            else if (std::ranges::count(line.ignored, name) == 0)
                line.ignored.push_back(name);
        }
    const std::string threads = "OMP_NUM_THREADS";
    if (const char* inherited = std::getenv(threads.c_str())) line.request.variables[threads] = inherited;
    for (const Variables* variables : {&line.variables, &line.segments.front().variables})
        for (const auto& [name, value] : *variables)
            if (name == threads) line.request.variables[name] = value;
}

Result<> add_hosts(Parser& parser, const Result<HostList>& hosts) {
    if (!hosts) return hosts.error();
    HostList& added = parser.line.placement.added_hosts;
    added.insert(added.end(), hosts->begin(), hosts->end());
    return {};
}

}  // namespace

Result<> read_host_file_name(Parser& parser) {
    if (parser.value.empty()) return parser.expected("a file");
    if (parser.line.segments.size() > 1 && !parser.line.host_file.empty())
        parser.segment().host_file = parser.value;
    else
        parser.line.host_file = parser.value;
    return {};
}

Result<> read_mapping(Parser& parser) {
    const auto words = split(parser.value, ':');
    // After a leading colon there are only qualifiers.
    const auto used =
        parser.value.starts_with(':') ? Result<std::size_t>(0) : read_mapping_policy(parser, words);
    if (!used) return used.error();
    placement::Request& request = parser.line.request;
    const bool takes_rank_file = !words.empty() && lower_case(words.front()) == "rankfile";
    for (const std::string_view word : std::span(words).subspan(*used)) {
        // Open MPI 4 also puts commas between qualifiers.
        const bool has_own_commas =
            lower_case(word).starts_with("pe-list=") || lower_case(word).starts_with("file=");
        for (const std::string_view qualifier : has_own_commas ? std::vector{word} : split(word, ',')) {
            const auto known = read_mapping_qualifier(parser, qualifier);
            if (!known) return known.error();
            if (!*known)
                return bad(
                    fmt::format("{} has no qualifier '{}'; it has PE=COUNT, SPAN, HWTCPUS, CORECPUS, "
                                "ORDERED, OVERSUBSCRIBE, NOOVERSUBSCRIBE, NOLOCAL and FILE=",
                                parser.option, qualifier));
        }
    }
    if (takes_rank_file && request.rank_file.empty()) return parser.expected("rankfile:FILE=NAME");
    if (*used > 0 || request.map_by.cpus_per_rank > 0 || request.map_by.cpu ||
        !request.map_by.cpu_list.empty())
        request.map_by.source = fmt::format("{} {}", parser.option, parser.value);
    return {};
}

// Open MPI 4 names an object, perhaps with :span or :fill. Open MPI 5 takes the mapping's object.
Result<> read_ranking(Parser& parser) {
    const std::string policy = lower_case(parser.value);
    const std::string_view first = std::string_view(policy).substr(0, policy.find(':'));
    const auto level = placement::level_named(first);
    if (!level && first != "slot" && first != "node" && first != "fill" && first != "span")
        return parser.expected("slot, node, fill, span or a part of a host");
    const bool spans = first == "span" || (level && policy.ends_with(":span"));
    parser.line.placement.ranking = first == "node" ? Turn::one_rank
                                    : spans         ? Turn::each_object
                                                    : Turn::whole_host;
    using placement::Ranking;
    const bool fills = policy.ends_with("fill") || level >= Level::core;
    parser.line.request.rank_by = {fills            ? Ranking::by_domain
                                   : spans || level ? Ranking::round_robin
                                                    : Ranking::as_dealt,
                                   level};
    return {};
}

Result<> read_pattern(Parser& parser) {
    const std::size_t colon = std::min(parser.value.find(':'), parser.value.size());
    return read_ranks_per_object(parser, parser.value.substr(0, colon),
                                 parser.value.substr(std::min(colon + 1, parser.value.size())));
}

Result<> read_ranks_per_package(Parser& parser) {
    return read_ranks_per_object(parser, parser.value, "package");
}

Result<> read_rank_file_name(Parser& parser) {
    if (parser.value.empty()) return parser.expected("a file");
    parser.line.request.rank_file = parser.value;
    return {};
}

Result<> read_hwthread_cpus(Parser& parser) {
    parser.line.request.hwthreads_are_cpus = true;
    return {};
}

Result<> read_oversubscribe(Parser& parser) {
    parser.line.placement.oversubscribes = parser.line.request.oversubscribes = true;
    return {};
}

Result<> read_pinning_variable(Parser& parser) {
    parser.line.request.variables[std::string(parser.option)] = parser.value;
    return {};
}

Result<> settle_placement(CommandLine& line) {
    add_programs_variables(line);
    auto policy = placement::policy_for(line.request, line.placement.rank_hosts);
    if (!policy) return policy.error();
    line.within_host = std::move(*policy);
    return {};
}

Result<> read_launcher(Parser& parser) {
    const std::string name = parser.line.launcher = lower_case(parser.value);
    if (name == "manual" || name == "persist")
        return bad(fmt::format("Hawser has no {} {}; see --launch-agent", parser.option, name));
    parser.line.placement.stays_on_own_host = name == "fork";
    parser.line.reach.may_use_scheduler = name != "ssh" && name != "rsh";
    return {};
}

Result<> read_resource_manager(Parser& parser) {
    parser.line.placement.uses_allocation = lower_case(parser.value) != "user";
    return {};
}

Result<> read_host_ranges(Parser& parser) {
    const auto names = expand_node_list(parser.value);
    if (!names) return bad(fmt::format("{}: {}", parser.option, names.error().message));
    return read_as(parser, "-H", joined(*names, ","));
}

Result<> read_login_options(Parser& parser) {
    for (const std::string_view word : split(parser.value, ' '))
        parser.line.reach.login_options.emplace_back(word);
    return {};
}

Result<> read_added_hosts(Parser& parser) { return add_hosts(parser, parse_hosts(parser.value)); }

Result<> read_added_host_file(Parser& parser) {
    return add_hosts(parser, read_host_file(std::string(parser.value)));
}

Result<> read_host_order(Parser& parser) {
    if (parser.value != "ascending" && parser.value != "descending")
        return parser.expected("ascending or descending");
    parser.line.placement.host_order = parser.value == "ascending" ? 1 : -1;
    return {};
}

// The second form is PMI's: each triple is the first host, the number of hosts, and the ranks on each.
Result<> read_rank_map(Parser& parser) {
    const Error unreadable =
        parser.expected("hosts by their places in the list, as in 0,0,1 or (vector,(0,2,4))");
    const bool has_triples = parser.value.starts_with("(vector,");
    std::string list(parser.value.substr(has_triples ? parser.value.find(',') : 0));
    if (has_triples) std::erase_if(list, [](char letter) { return letter == '(' || letter == ')'; });
    std::vector<std::int64_t> numbers;
    for (const std::string_view word : split(list, ',')) {
        const std::int64_t number = numbers.emplace_back(parse_integer(word).value_or(-1));
        if (number < 0 || number > job::most_ranks) return unreadable;
        if (!has_triples) numbers.insert(numbers.end(), {1, 1});
    }
    if (numbers.size() % 3 != 0) return unreadable;
    std::vector<std::string>& hosts = parser.line.placement.rank_hosts = {};
    for (std::size_t i = 0; i < numbers.size(); i += 3) {
        const std::int64_t count = numbers[i + 1] * numbers[i + 2];
        if (count > job::most_ranks - std::ssize(hosts)) return unreadable;
        for (std::int64_t rank = 0; rank < count; ++rank)
            hosts.push_back(fmt::format("+n{}", numbers[i] + rank / numbers[i + 2]));
    }
    return hosts.empty() ? unreadable : Result<>();
}

}  // namespace hawser::launcher
