// Open MPI's --map-by, --rank-by, --bind-to, --cpu-set and --rankfile, as its version 5 takes them.
#include <fmt/format.h>

#include "base/text.hpp"
#include "launcher/placement/rank_file.hpp"
#include "launcher/placement/request.hpp"

namespace hawser::launcher::placement {
namespace {

struct BindTo {
    bool none = false;
    std::optional<Level> level;
    bool ordered = false;          // Open MPI 4's cpu-list:ordered.
    std::optional<bool> overload;  // Whether ranks may outnumber their CPUs, if it says.
};

Result<BindTo> parse_bind_to(const Spelled& spelled) {
    const std::string value = lower_case(spelled.value);
    const auto words = split(value, ':');
    const std::string_view unit = words.empty() ? "" : words.front();
    BindTo bind_to{.none = unit == "none", .level = level_named(unit), .overload = {}};
    if (!bind_to.none && !bind_to.level && unit != "cpu-list")
        return spelled.expected("hwthread, core, l1cache, l2cache, l3cache, numa, socket or none");
    for (std::size_t i = 1; i < words.size(); ++i) {
        const auto is = [&](std::string_view full) {
            return words[i].size() >= 2 && full.starts_with(words[i]);
        };
        if (is("overload-allowed"))
            bind_to.overload = true;
        else if (is("no-overload"))
            bind_to.overload = false;
        else if (is("ordered"))
            bind_to.ordered = true;
        else if (!is("if-supported") && !is("report"))
            return spelled.expected("a qualifier that is overload-allowed, no-overload or if-supported");
    }
    return bind_to;
}

std::string source_of(const Request& request) {
    std::vector<std::string> words;
    if (!request.rank_file.empty()) words.push_back("rank file " + request.rank_file);
    if (!request.map_by.source.empty() && request.rank_file.empty()) words.push_back(request.map_by.source);
    if (request.cpus_per_rank > 0) words.push_back(fmt::format("--cpus-per-proc {}", request.cpus_per_rank));
    if (request.cpu_set) words.push_back(request.cpu_set->text());
    if (request.bind_to) words.push_back(request.bind_to->text());
    if (request.hwthreads_are_cpus) words.emplace_back("--use-hwthread-cpus");
    return joined(words, " ");
}

// The domains, and the order of their ranks.
Layout mapped_over(Level level, const Request& request) {
    const MapBy& map_by = request.map_by;
    const RankBy rank_by =
        request.rank_by.value_or(RankBy{map_by.spans ? Ranking::round_robin : Ranking::by_domain, {}});
    const int ranks_per_domain = level == Level::host ? 0 : map_by.ranks_per_object;
    return {.domains = Domains::objects,
            .map = {level},
            .dealing = ranks_per_domain > 0 ? Dealing::filling : Dealing::round_robin,
            .ranks_per_domain = ranks_per_domain,
            .by_program = true,
            .ranking = rank_by.ranking,
            .rank_over = rank_by.level.value_or(level)};
}

// Each rank gets several CPUs of its own.
std::vector<Layout> layouts_with_cpus(Extent cpus, const Request& request, bool overloads) {
    Level level = request.map_by.level.value_or(Level::host);
    // core:PE=4 is a common way to ask for neighbouring cores.
    if (level >= cpus.level && request.map_by.ranks_per_object == 0) level = Level::host;
    Layout layout = mapped_over(level, request);
    layout.places = Places::disjoint;
    layout.bind = cpus;
    layout.excess = overloads ? Excess::start_again : Excess::misfit;
    if (level != Level::host) return {layout};
    // A rank lies across two packages only if the ranks do not fit otherwise.
    Layout within_packages = layout;
    within_packages.map = {Level::package};
    within_packages.dealing = Dealing::filling;
    within_packages.excess = Excess::misfit;
    return {within_packages, layout};
}

// Each rank is bound to one object, which is the mapping's unless --bind-to names another.
std::vector<Layout> layouts_with_objects(const Request& request, const BindTo& bind_to, Level cpu) {
    const Level level = request.map_by.level.value_or(bind_to.level.value_or(cpu));
    Layout layout = mapped_over(level, request);
    layout.places = Places::shared;
    layout.bind = {bind_to.level.value_or(level)};
    // Where ranks outnumber the CPUs, a binding that was only implied is given up.
    if (!bind_to.level && layout.ranks_per_domain == 0) return {layout, whole_host_layout()};
    layout.excess = bind_to.overload.value_or(true) ? Excess::start_again : Excess::misfit;
    return {layout};
}

// A list of CPUs without a mapping: every rank gets all of them, or one each in their order.
Layout layout_of_list(const CpuList& list, bool ordered, bool overloads) {
    if (ordered)
        return {.domains = Domains::listed_by_position,
                .lists = one_by_one(list),
                .excess = overloads ? Excess::start_again : Excess::misfit};
    return {.domains = Domains::objects, .places = Places::shared, .excess = Excess::start_again};
}

}  // namespace

Reading read_open_mpi(const Request& request, std::vector<std::string>& hosts) {
    const MapBy& map_by = request.map_by;
    const auto bind_to = request.bind_to ? parse_bind_to(*request.bind_to) : BindTo{};
    if (!bind_to) return bind_to.error();
    const auto cpu_list = request.cpu_set ? parse_cpu_list(request.cpu_set->value) : map_by.cpu_list;
    if (!cpu_list) return request.cpu_set->expected("a list of cores, as in 0-3,8");
    const int cpus_per_rank = map_by.cpus_per_rank > 0 ? map_by.cpus_per_rank : request.cpus_per_rank;
    const bool has_objects = map_by.level.value_or(Level::host) != Level::host && map_by.count == 0;
    const bool overloads = bind_to->overload.value_or(request.oversubscribes);
    const bool by_threads =
        map_by.level == Level::hwthread || bind_to->level == Level::hwthread ||
        map_by.cpu.value_or(request.hwthreads_are_cpus ? Level::hwthread : Level::core) == Level::hwthread;

    Policy policy{.source = source_of(request), .cpu = by_threads ? Level::hwthread : Level::core};
    if (!request.rank_file.empty()) {
        auto file = read_rank_file(request.rank_file);
        if (!file) return file.error();
        hosts = std::move(file->hosts);
        policy.layouts = {{.domains = Domains::listed_for_job, .lists = std::move(file->cpus)}};
        if (bind_to->none) policy.layouts.clear();
        return {std::move(policy)};
    }
    policy.included = *cpu_list;
    if (!cpu_list->empty() && (bind_to->none || (!has_objects && cpus_per_rank == 0))) {
        policy.layouts = {layout_of_list(*cpu_list, map_by.ordered || bind_to->ordered, overloads)};
    } else if (bind_to->none) {
        policy.layouts.clear();
    } else if (cpus_per_rank > 0) {
        if (bind_to->level.value_or(Level::core) < Level::core)
            return Error{Fault::invalid,
                         policy.source + ": a number of CPUs for each rank needs --bind-to core or hwthread"};
        policy.layouts =
            layouts_with_cpus({bind_to->level.value_or(policy.cpu), cpus_per_rank}, request, overloads);
    } else if (has_objects || bind_to->level || (by_threads && !map_by.level)) {
        policy.layouts = layouts_with_objects(request, *bind_to, policy.cpu);
    } else {
        return {std::nullopt};
    }
    return {std::move(policy)};
}

}  // namespace hawser::launcher::placement
