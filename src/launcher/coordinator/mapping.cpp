#include "launcher/coordinator/mapping.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>
#include <span>

#include "base/text.hpp"
#include "job/cores.hpp"
#include "job/report.hpp"
#include "launcher/coordinator/allocation.hpp"
#include "launcher/placement/place.hpp"
#include "launcher/tree/identity.hpp"

namespace hawser::launcher {
namespace {

Error too_many_ranks() {
    return {Fault::invalid, fmt::format("a job has at most {} ranks", job::most_ranks)};
}

constexpr int all_at_once = job::most_ranks;

// What the policy's words for parts of a host come to in numbers. They are needed before any other host is
// reached, so all hosts are taken to be like this one.
struct HostCounts {
    int default_slots = 1;           // For a line without a count.
    int mapping_turn = all_at_once;  // The ranks that a host gets in one turn.
    int ranking_turn = all_at_once;  // The numbers that a host gets in one turn.
    int pattern_objects = 0;  // Those of which each gets a number of ranks. Zero if there is no pattern.
    int places =
        0;  // The ranks for which a host has CPUs of their own. Zero if the mapping sets no such limit.
};

Result<HostCounts> count_parts(const CommandLine& command_line) {
    using placement::Level;
    const PlacementPolicy& policy = command_line.placement;
    const placement::Request& request = command_line.request;
    const placement::Policy& within_host = command_line.within_host;
    HostCounts counts;
    std::vector<std::pair<int*, Level>> wanted;

    const Level mapped =
        request.map_by.names_hosts ? Level::core : request.map_by.level.value_or(Level::core);
    if (policy.mapping == Turn::one_rank) counts.mapping_turn = 1;
    if (policy.mapping == Turn::each_object) wanted.emplace_back(&counts.mapping_turn, mapped);
    if (policy.ranking == Turn::one_rank) counts.ranking_turn = 1;
    if (policy.ranking == Turn::each_object)
        wanted.emplace_back(&counts.ranking_turn,
                            request.rank_by.value_or(placement::RankBy{}).level.value_or(mapped));
    if (request.map_by.ranks_per_object > 0 && policy.ranks_per_host == 0)
        wanted.emplace_back(&counts.pattern_objects, mapped);
    if (const std::string& word = policy.default_slots; const auto number = parse_integer(word)) {
        counts.default_slots = static_cast<int>(std::clamp<std::int64_t>(*number, 0, job::most_ranks));
    } else if (!word.empty()) {
        const auto level =
            placement::level_named(word.ends_with('s') ? word.substr(0, word.size() - 1) : word);
        if (!level) return Error{Fault::invalid, "'" + word + "' is not a part of a host"};
        wanted.emplace_back(&counts.default_slots, *level);
    }
    const bool has_wide_ranks = request.map_by.cpus_per_rank > 0 || request.cpus_per_rank > 0;
    if (!has_wide_ranks && !within_host.included.empty())
        wanted.emplace_back(&counts.places, within_host.cpu);
    if (wanted.empty() && !has_wide_ranks) return counts;

    const bool with_caches = is_cache(mapped) || std::ranges::any_of(wanted, [](const auto& each) {
                                 return is_cache(each.second);
                             });
    const auto topology = placement::Topology::load(command_line.topology, with_caches);
    if (!topology) return topology.error();
    for (const auto& [field, level] : wanted) {
        const auto count = placement::count_objects(*topology, within_host, level);
        if (!count) return count.error();
        *field = *count;
    }
    if (has_wide_ranks) counts.places = placement::count_places(*topology, within_host);
    return counts;
}

// A rank file's hosts, each with one slot. "+n2" is the third of the hosts that are listed.
Result<HostList> hosts_of_rank_file(const std::vector<std::string>& names, const Result<HostList>& listed) {
    if (!listed) return listed.error();
    HostList distinct;
    std::map<std::string, int> ports;
    for (const HostEntry& host : *listed)
        if (ports.try_emplace(lower_case(host.name), host.port).second)
            distinct.push_back({.name = host.name, .port = host.port});
    if (distinct.empty()) distinct.push_back({job::own_host_name()});
    HostList hosts;
    for (const std::string& name : names) {
        const auto position = parse_integer(lower_case(name).starts_with("+n") ? name.substr(2) : "");
        if (position && (*position < 0 || *position >= std::ssize(distinct)))
            return Error{Fault::invalid, fmt::format("a rank is given host {}, but the job's list has {}",
                                                     name, job::counted(distinct.size(), "host"))};
        hosts.push_back(position ? distinct[*position]
                                 : HostEntry{.name = name, .port = ports[lower_case(name)]});
        if (const auto checked = check_host_name(hosts.back().name); !checked)
            return Error{Fault::invalid, "in the rank file, " + checked.error().message};
    }
    return hosts;
}

// The list, less the hosts that the policy leaves out, and with the slots that it gives.
Result<HostList> usable_hosts(HostList hosts, const PlacementPolicy& policy, const HostCounts& counts) {
    if (!policy.uses_own_host) {
        std::erase_if(hosts, [](const HostEntry& host) { return is_this_host(host.name); });
        if (hosts.empty()) return Error{Fault::invalid, "--nolocal leaves no host; name others with --host"};
    }
    std::map<std::string, int> lines;
    HostList kept;
    for (HostEntry& host : hosts) {
        const std::string name = lower_case(host.name);
        if (policy.most_hosts > 0 && std::ssize(lines) == policy.most_hosts && !lines.contains(name))
            continue;
        ++lines[name];
        kept.push_back(std::move(host));
    }
    for (HostEntry& host : kept) {
        // A host that has several lines has a slot for each.
        host.counted |= lines[lower_case(host.name)] > 1;
        if (!host.counted) host.slots = counts.default_slots;
        if (policy.sequential) host.slots = 1;
    }
    std::ranges::stable_sort(kept, {}, [&](const HostEntry& host) { return policy.host_order * host.slots; });
    return kept;
}

// Puts the ranks of one program in the order in which hosts would get them, `in_turn` at a time.
void renumber(std::span<Assignment> ranks, int in_turn) {
    std::map<int, std::pair<std::size_t, int>> hosts;  // By node: its place in a round, and its ranks so far.
    std::vector<std::tuple<int, std::size_t, int>> order;
    for (const Assignment& rank : ranks) {
        auto& [place, count] = hosts.try_emplace(rank.node, hosts.size(), 0).first->second;
        order.emplace_back(count++ / in_turn, place, rank.node);
    }
    std::sort(order.begin(), order.end());
    for (std::size_t i = 0; i < ranks.size(); ++i) ranks[i].node = std::get<2>(order[i]);
}

// Hands out a list's slots in turn, and starts again when they run out.
class SlotCycle {
public:
    SlotCycle(const HostList& entries, const PlacementPolicy& policy, const HostCounts& counts) {
        const int in_turn = counts.mapping_turn;
        const bool by_host = in_turn != all_at_once;
        std::map<std::string, std::size_t> known;
        for (const HostEntry& entry : entries) {
            const auto [name, is_new] = known.try_emplace(lower_case(entry.name), hosts_.size());
            if (is_new && is_this_host(entry.name))
                name->second = known.try_emplace("", hosts_.size()).first->second;
            if (name->second == hosts_.size()) hosts_.push_back({entry.name, 0, entry.most_slots});
            HostEntry& host = hosts_[name->second];
            const int slots =
                counts.places > 0 ? std::min(entry.slots, counts.places - host.slots) : entry.slots;
            host.slots = std::min(host.slots + slots, job::most_ranks + 1);
            host.most_slots = std::min(host.most_slots, entry.most_slots);
            host.counted &= entry.counted;
            if (entry.port != 0) host.port = entry.port;
            if (slots > 0) runs_.push_back({name->second, slots});
        }
        if (const auto own = known.find(""); own != known.end()) own_ = own->second;
        if (policy.ranks_per_host > 0 || by_host) runs_.clear();
        for (std::size_t i = 0; i < hosts_.size(); ++i) {
            if (!policy.oversubscribes && hosts_[i].counted)
                hosts_[i].most_slots = std::min(hosts_[i].most_slots, hosts_[i].slots);
            if (policy.ranks_per_host > 0 && hosts_[i].slots > 0) {
                hosts_[i].slots = policy.ranks_per_host;
                if (!by_host) runs_.push_back({i, hosts_[i].slots});
            }
            slots_ += std::min(hosts_[i].slots, hosts_[i].most_slots);
        }
        if (by_host && slots_ <= job::most_ranks) interleave(in_turn);
    }

    const HostList& hosts() const { return hosts_; }
    std::int64_t slots() const { return slots_; }
    bool is_own(const HostEntry* host) const { return own_ && host == &hosts_[*own_]; }

    // Null when every host is at its max_slots.
    const HostEntry* next() {
        for (std::size_t tries = 0; !runs_.empty() && tries <= runs_.size(); ++tries) {
            HostEntry& host = hosts_[runs_[run_].host];
            if (dealt_ < runs_[run_].count && host.most_slots > 0) {
                ++dealt_;
                --host.most_slots;
                return &host;
            }
            run_ = (run_ + 1) % runs_.size();
            dealt_ = 0;
        }
        return nullptr;
    }

private:
    struct Run {
        std::size_t host;
        int count;
    };

    void interleave(int in_turn) {
        for (std::size_t i = 0; i < hosts_.size(); ++i)
            for (int slot = 0; slot < std::min(hosts_[i].slots, hosts_[i].most_slots); ++slot)
                runs_.push_back({i, slot / in_turn});
        std::stable_sort(runs_.begin(), runs_.end(), [](Run a, Run b) { return a.count < b.count; });
        for (Run& run : runs_) run.count = 1;
    }

    HostList hosts_;  // Each once. `most_slots` counts down.
    std::optional<std::size_t> own_;
    std::vector<Run> runs_;
    std::int64_t slots_ = 0;
    std::size_t run_ = 0;
    int dealt_ = 0;
};

Result<SlotCycle> slot_cycle_for(const Result<HostList>& listed, const PlacementPolicy& policy,
                                 const HostCounts& counts) {
    if (!listed) return listed.error();
    const int most_here = policy.oversubscribes ? HostEntry::unlimited : job::usable_cores();
    const HostEntry own{job::own_host_name(), std::max(counts.places, 1), most_here, counts.places > 0};
    auto hosts = usable_hosts(listed->empty() ? HostList{own} : *listed, policy, counts);
    if (!hosts) return hosts.error();
    return SlotCycle(*hosts, policy, counts);
}

// Adds a program's ranks to the map.
class Mapper {
public:
    Mapper(RankMap& mapping, const PlacementPolicy& policy, const HostCounts& counts)
        : mapping_(mapping), policy_(policy), counts_(counts) {}

    Result<> add(std::uint32_t application, std::int64_t count, SlotCycle& slot_cycle) {
        const std::size_t first = mapping_.ranks.size();
        if (count > job::most_ranks - std::ssize(mapping_.ranks)) return too_many_ranks();
        for (std::int64_t i = 0; i < count; ++i) {
            const HostEntry* host = slot_cycle.next();
            if (!host)
                return Error{Fault::invalid,
                             fmt::format("no host has a slot for rank {}; see the hosts' slots and {}",
                                         mapping_.ranks.size(),
                                         policy_.oversubscribes ? "max_slots" : "--nooversubscribe")};
            int node = 0;
            if (!slot_cycle.is_own(host) && !policy_.stays_on_own_host)
                node = nodes_.try_emplace(lower_case(host->name), mapping_.names.size()).first->second;
            if (node == std::ssize(mapping_.names)) mapping_.names.push_back(host->name);
            if (++ranks_on_[node] > job::most_ranks_on_host)
                return Error{Fault::invalid,
                             fmt::format("{} would get more ranks than the {} that a host may have",
                                         mapping_.names[node], job::most_ranks_on_host)};
            mapping_.ranks.push_back({node, application});
        }
        if (policy_.ranking) renumber(std::span(mapping_.ranks).subspan(first), counts_.ranking_turn);
        return {};
    }

private:
    RankMap& mapping_;
    const PlacementPolicy& policy_;
    const HostCounts& counts_;
    std::map<std::string, int> nodes_;  // By name, in lower case.
    std::map<int, int> ranks_on_;       // By node.
};

// The file alone says where each rank runs.
Result<RankMap> map_by_rank_file(const CommandLine& command_line) {
    PlacementPolicy policy;
    policy.stays_on_own_host = command_line.placement.stays_on_own_host;
    const HostCounts counts;
    const std::vector<std::string>& names = command_line.placement.rank_hosts;
    auto slot_cycle = slot_cycle_for(hosts_of_rank_file(names, listed_hosts(command_line)), policy, counts);
    if (!slot_cycle) return slot_cycle.error();
    RankMap mapping{{job::own_host_name()}, {}, slot_cycle->hosts()};
    Mapper mapper(mapping, policy, counts);
    for (std::uint32_t index = 0; index < command_line.segments.size(); ++index) {
        const int given = command_line.segments[index].ranks;
        const std::int64_t count = given > 0                           ? given
                                   : command_line.segments.size() == 1 ? std::ssize(names)
                                                                       : 1;
        // A -rankmap starts again when it runs out.
        if (!command_line.request.rank_file.empty() && std::ssize(mapping.ranks) + count > std::ssize(names))
            return Error{Fault::invalid, fmt::format("rank file {} has no line for rank {}",
                                                     command_line.request.rank_file, names.size())};
        if (const auto added = mapper.add(index, count, *slot_cycle); !added) return added.error();
    }
    return mapping;
}

Result<HostList> first_list(const CommandLine& command_line) {
    if (!command_line.host_file.empty()) return read_host_file(command_line.host_file);
    if (!command_line.segments.front().hosts.empty()) return command_line.segments.front().hosts;
    const PlacementPolicy& policy = command_line.placement;
    if (!policy.default_hosts.empty()) return policy.default_hosts;
    if (!policy.default_host_file.empty()) return read_host_file(policy.default_host_file);
    return policy.uses_allocation ? allocated_hosts() : HostList{};
}

}  // namespace

Result<HostList> listed_hosts(const CommandLine& command_line) {
    auto hosts = first_list(command_line);
    const HostList& added = command_line.placement.added_hosts;
    if (!hosts || added.empty()) return hosts;
    if (hosts->empty()) hosts->push_back({job::own_host_name(), job::usable_cores()});
    hosts->insert(hosts->end(), added.begin(), added.end());
    return hosts;
}

Result<RankMap> map_ranks(const CommandLine& command_line) {
    if (!command_line.placement.rank_hosts.empty()) return map_by_rank_file(command_line);
    const auto counts = count_parts(command_line);
    if (!counts) return counts.error();
    PlacementPolicy policy = command_line.placement;
    if (counts->pattern_objects > 0)
        policy.ranks_per_host = static_cast<int>(std::min<std::int64_t>(
            std::int64_t{counts->pattern_objects} * command_line.request.map_by.ranks_per_object,
            job::most_ranks));
    const auto common_list = listed_hosts(command_line);
    auto common = slot_cycle_for(common_list, policy, *counts);
    if (!common) return common.error();
    RankMap mapping{{job::own_host_name()}, {}, common->hosts(), counts->pattern_objects};
    if (common_list->empty() && policy.ranks_per_host == 0) mapping.hosts.front().slots = job::usable_cores();
    Mapper mapper(mapping, policy, *counts);
    for (std::uint32_t index = 0; index < command_line.segments.size(); ++index) {
        const Segment& segment = command_line.segments[index];
        const bool has_file = !segment.host_file.empty() && segment.host_file != command_line.host_file;
        std::optional<SlotCycle> own;
        if (has_file || (!segment.hosts.empty() && (index > 0 || !command_line.host_file.empty()))) {
            auto made = slot_cycle_for(
                segment.hosts.empty() ? read_host_file(segment.host_file) : Result<HostList>(segment.hosts),
                policy, *counts);
            if (!made) return made.error();
            own = std::move(*made);
            mapping.hosts.insert(mapping.hosts.end(), own->hosts().begin(), own->hosts().end());
        }
        SlotCycle& slot_cycle = own ? *own : *common;
        const bool fills = command_line.segments.size() == 1 || own || !segment.hosts.empty();
        const std::int64_t count = segment.ranks > 0 ? segment.ranks
                                   : fills           ? std::max<std::int64_t>(slot_cycle.slots(), 1)
                                                     : 1;
        if (const auto added = mapper.add(index, count, slot_cycle); !added) return added.error();
    }
    if (policy.stays_on_own_host)
        mapping.hosts = {{job::own_host_name(),
                          static_cast<int>(std::min<std::int64_t>(common->slots(), job::most_ranks))}};
    return mapping;
}

}  // namespace hawser::launcher
