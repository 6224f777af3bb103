#include "launcher/placement/place.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <numeric>
#include <set>

#include "job/cores.hpp"
#include "job/report.hpp"
#include "launcher/placement/shares.hpp"

namespace hawser::launcher::placement {
namespace {

Error misfit(std::string reason) { return {Fault::invalid, std::move(reason)}; }

Error blame(const Policy& policy, const Error& error) {
    return {error.fault, fmt::format("{}: {}", policy.source, error.message)};
}

Error lacks(Level level) { return misfit(fmt::format("the host has no {}", noun_for(level))); }

Cpus ascending(Cpus cpus) {
    std::ranges::sort(cpus);
    cpus.erase(std::unique(cpus.begin(), cpus.end()), cpus.end());
    return cpus;
}

Result<Cpus> cpus_for(const Topology& topology, const Policy& policy) {
    auto cpus = policy.included.empty() ? Result<Cpus>(topology.cpus())
                                        : find_by_position(topology, policy.included, policy.cpu);
    if (!cpus) return cpus;
    for (const CpuRange& range : policy.excluded)
        std::erase_if(*cpus, [&](int cpu) { return cpu >= range.first && cpu <= range.last; });
    if (cpus->empty()) return misfit("no CPU is left");
    if (!policy.one_thread_per_core) return cpus;
    Cpus first_threads;
    for (const Cpus& core : topology.divide(*cpus, Level::core)) first_threads.push_back(core.front());
    return first_threads;
}

// The CPUs of `count` objects from `first` on, wrapping round the end.
Cpus run_of(const std::vector<Cpus>& objects, std::size_t first, std::size_t count) {
    Cpus cpus;
    for (std::size_t i = 0; i < std::min(count, objects.size()); ++i) {
        const Cpus& object = objects[(first + i) % objects.size()];
        cpus.insert(cpus.end(), object.begin(), object.end());
    }
    return cpus;
}

// How many such runs can follow each other before they repeat.
std::size_t wrapping_runs(std::size_t objects, std::size_t count) {
    return objects / std::gcd(objects, count);
}

// One layout on one host.
class Placer {
public:
    Placer(const Topology& topology, const Policy& policy, const Layout& layout, const Cpus& cpus)
        : topology_(topology), policy_(policy), layout_(layout), cpus_(cpus) {}

    // Divides the host into domains, and those into places.
    Result<> divide(std::span<const LocalRank> ranks) {
        for (const Level level : {layout_.map.level, layout_.bind.level})
            if (!topology_.has(level)) return lacks(level);
        const auto found = find_domains(ranks);
        if (!found) return found.error();
        bind_objects_ = topology_.divide(cpus_, layout_.bind.level);
        for (std::size_t i = 0; i < bind_objects_.size(); ++i)
            bind_positions_[topology_.object_of(bind_objects_[i].front(), layout_.bind.level)] = i;
        for (const Cpus& cpus : *found) {
            Domain& domain = domains_.emplace_back();
            find_places(cpus, domain);
            domain.room = domain.places.size();
            if (layout_.ranks_per_domain == 0 || domain.places.empty()) continue;
            const auto wanted = static_cast<std::size_t>(layout_.ranks_per_domain);
            domain.room = layout_.excess == Excess::start_again ? wanted : std::min(wanted, domain.room);
        }
        return {};
    }

    std::size_t domains() const { return domains_.size(); }

    std::size_t room() const {
        std::size_t total = 0;
        for (const Domain& domain : domains_) total += domain.room;
        return total;
    }

    // The CPUs of each rank.
    Result<std::vector<Cpus>> place(std::span<const LocalRank> ranks) {
        if (const auto fits = check_room(ranks.size()); !fits) return fits.error();
        std::vector<Cpus> placed;
        const std::size_t bound =
            layout_.excess == Excess::unbound ? std::min(room(), ranks.size()) : ranks.size();
        for (std::size_t first = 0, end = 0; first < bound; first = end) {
            while (end < bound && (!layout_.by_program || ranks[end].program == ranks[first].program)) ++end;
            std::vector<Dealt> dealt = deal(end - first);
            rank(dealt);
            for (const Dealt& each : dealt) placed.push_back(cpus_of(each));
        }
        placed.resize(ranks.size(), cpus_);
        return placed;
    }

private:
    // A run of the domain's objects.
    struct Place {
        std::size_t first;
        std::size_t count;
    };

    struct Domain {
        std::vector<Cpus> objects;
        std::vector<Place> places;  // One that has room for several ranks is listed as often.
        std::size_t room = 0;
        std::size_t taken = 0;
    };

    struct Dealt {
        std::size_t domain;
        Place place;
        std::pair<int, int> order{};
    };

    Cpus cpus_of(const Dealt& dealt) const {
        return run_of(domains_[dealt.domain].objects, dealt.place.first, dealt.place.count);
    }

    Result<std::vector<Cpus>> find_domains(std::span<const LocalRank> ranks) const {
        if (layout_.domains == Domains::shares) return divide_into_shares(topology_, cpus_, ranks.size());
        if (layout_.domains == Domains::kernel_order)
            return topology_.divide(ascending(cpus_), Level::hwthread);
        std::vector<Cpus> domains;
        if (layout_.domains == Domains::objects) {
            const std::vector<Cpus> objects = topology_.divide(cpus_, layout_.map.level);
            const auto count = static_cast<std::size_t>(layout_.map.count);
            if (count > objects.size())
                return misfit(fmt::format("the host has only {} that the job may use",
                                          job::counted(objects.size(), noun_for(layout_.map.level))));
            for (std::size_t i = 0; i < wrapping_runs(objects.size(), count); ++i)
                domains.push_back(run_of(objects, i * count, count));
            return domains;
        }
        // Entries that no rank of this host takes need not exist here.
        for (std::size_t i = 0; i < ranks.size(); ++i) {
            const std::size_t entry = layout_.domains == Domains::listed_for_job ? ranks[i].rank : i;
            if (entry >= layout_.lists.size()) break;
            auto cpus = layout_.domains == Domains::listed_by_kernel_number
                            ? find_by_kernel_number(topology_, layout_.lists[entry])
                            : find_by_position(topology_, layout_.lists[entry], policy_.cpu);
            if (!cpus) return misfit(fmt::format("for rank {}, {}", ranks[i].rank, cpus.error().message));
            domains.push_back(std::move(*cpus));
        }
        return domains;
    }

    void find_places(const Cpus& cpus, Domain& domain) const {
        if (layout_.places == Places::whole_domain) {
            domain.objects = {cpus};
            domain.places = {{0, 1}};
            return;
        }
        const std::vector<Cpus> parts = topology_.divide(cpus, layout_.bind.level);
        const auto position_of = [&](const Cpus& part) {
            return bind_positions_.at(topology_.object_of(part.front(), layout_.bind.level));
        };
        // An object that reaches beyond the domain is bound to whole.
        for (const Cpus& part : parts) domain.objects.push_back(bind_objects_[position_of(part)]);
        const auto count = static_cast<std::size_t>(layout_.bind.count);
        if (layout_.places == Places::shared) {
            for (std::size_t i = 0; i < parts.size(); ++i)
                domain.places.insert(domain.places.end(), topology_.divide(parts[i], policy_.cpu).size(),
                                     {i, 1});
        } else if (layout_.places == Places::disjoint) {
            for (std::size_t i = 0; i + count <= parts.size(); i += count)
                domain.places.push_back({i, count});
        } else if (count < parts.size()) {
            for (std::size_t i = 0; i < wrapping_runs(parts.size(), count); ++i)
                domain.places.push_back({i * count, count});
        } else {
            domain.objects = {run_of(bind_objects_, position_of(cpus), count)};
            domain.places = {{0, 1}};
        }
    }

    Result<> check_room(std::size_t ranks) const {
        const auto is_empty = [](const Domain& domain) { return domain.room == 0; };
        if (room() == 0 || (layout_.domains == Domains::shares && std::ranges::any_of(domains_, is_empty)))
            return misfit(fmt::format("no {} has {} that the job may use", noun_for(layout_.map.level),
                                      job::counted(layout_.bind.count, noun_for(layout_.bind.level))));
        if (layout_.dealing == Dealing::equally && ranks % domains_.size() != 0)
            return misfit("the ranks do not divide evenly");
        if (ranks <= room() || (layout_.excess != Excess::misfit && layout_.ranks_per_domain == 0)) return {};
        if (layout_.domains != Domains::objects)
            return misfit(
                fmt::format("it places {}, but the host gets {}", job::counted(room(), "rank"), ranks));
        return misfit(fmt::format(
            "the host has room for {} on its {}, but gets {}", job::counted(room(), "rank"),
            job::counted(topology_.divide(cpus_, policy_.cpu).size(), noun_for(policy_.cpu)), ranks));
    }

    std::vector<Dealt> deal(std::size_t ranks) {
        std::vector<Dealt> dealt;
        for (std::size_t next = 0; dealt.size() < ranks;) {
            if (free_ == 0) {
                for (Domain& domain : domains_) domain.taken = 0;
                free_ = room();
                next = 0;
            }
            Domain& domain = domains_[next];
            if (domain.taken < domain.room) {
                dealt.push_back({next, domain.places[domain.taken++ % domain.places.size()]});
                --free_;
                if (layout_.dealing == Dealing::filling) continue;
            }
            next = (next + 1) % domains_.size();
        }
        return dealt;
    }

    void rank(std::vector<Dealt>& dealt) const {
        std::map<int, int> turns;  // By object.
        for (Dealt& each : dealt)
            if (layout_.ranking == Ranking::by_domain) {
                each.order.first = static_cast<int>(each.domain);
            } else if (layout_.ranking == Ranking::round_robin) {
                const int object = topology_.object_of(cpus_of(each).front(), layout_.rank_over);
                each.order = {turns[object]++, object};
            }
        std::ranges::stable_sort(dealt, {}, &Dealt::order);
    }

    const Topology& topology_;
    const Policy& policy_;
    const Layout& layout_;
    const Cpus& cpus_;
    std::vector<Cpus> bind_objects_;             // The host's, of the level that ranks are bound to.
    std::map<int, std::size_t> bind_positions_;  // Their positions there, by logical index.
    std::vector<Domain> domains_;
    std::size_t free_ = 0;  // The room that is left in all domains.
};

Result<> check_memory_nodes(const Topology& topology, const MemoryPolicy& memory) {
    const std::vector<int>& nodes = topology.memory_nodes();
    for (const int node : memory.nodes)
        if (std::ranges::count(nodes, node) == 0)
            return misfit(fmt::format("the host has no NUMA node {}, only {}", node,
                                      job::describe_numbers({nodes.begin(), nodes.end()})));
    return {};
}

}  // namespace

std::size_t HostPlacement::cpus_in_use() const {
    std::set<int> used;
    for (const Cpus& own : cpus) {
        if (own.empty()) return usable.size();
        used.insert(own.begin(), own.end());
    }
    return used.size();
}

Result<Topology> load_topology_for(const Policy& policy, const std::string& description) {
    return Topology::load(description, std::ranges::any_of(policy.layouts, [](const Layout& layout) {
                              return is_cache(layout.map.level) || is_cache(layout.bind.level) ||
                                     is_cache(layout.rank_over);
                          }));
}

Result<HostPlacement> place(const Topology& topology, const Policy& policy,
                            std::span<const LocalRank> ranks) {
    if (const auto known = check_memory_nodes(topology, policy.memory); !known)
        return blame(policy, known.error());
    const auto cpus = cpus_for(topology, policy);
    if (!cpus) return blame(policy, cpus.error());
    HostPlacement host{std::vector<Cpus>(ranks.size()), ascending(topology.cpus())};
    for (const Layout& layout : policy.layouts) {
        Placer placer(topology, policy, layout, *cpus);
        if (const auto divided = placer.divide(ranks); !divided) return blame(policy, divided.error());
        const auto placed = placer.place(ranks);
        if (!placed && &layout != &policy.layouts.back()) continue;
        if (!placed) return blame(policy, placed.error());
        for (std::size_t i = 0; i < ranks.size(); ++i)
            if (Cpus own = ascending((*placed)[i]); own != host.usable) host.cpus[i] = std::move(own);
        host.domains = static_cast<int>(placer.domains());
        break;
    }
    return host;
}

Result<HostPlacement> place_on_this_host(const Policy& policy, std::span<const LocalRank> ranks) {
    HostPlacement unbound{std::vector<Cpus>(ranks.size()), job::allowed_cpus()};
    const bool by_default = policy.source.empty();
    if (policy.layouts.empty() && policy.memory.nodes.empty()) return unbound;
    if (by_default && (ranks.size() == 1 || unbound.usable.size() <= 1)) return unbound;
    const auto topology = load_topology_for(policy, "");
    if (topology) return place(*topology, policy, ranks);
    if (by_default) return unbound;
    return topology.error();
}

std::vector<job::Locality> described_localities(const Policy& policy, std::span<const LocalRank> ranks) {
    const std::string description = Topology::described_by_variables();
    if (description.empty()) return {};
    const auto topology = Topology::load(description, true);
    const auto placed = topology ? place(*topology, policy, ranks) : topology.error();
    std::vector<job::Locality> localities;
    for (std::size_t index = 0; placed && index < ranks.size(); ++index) {
        const Cpus& cpus = placed->cpus_of(index);
        const auto holder = [&](Level level) {
            return topology->divide(cpus, level).size() == 1 ? topology->object_of(cpus.front(), level)
                                                             : job::Locality::unknown;
        };
        localities.push_back({holder(Level::package), holder(Level::numa), holder(Level::l3cache)});
    }
    return localities;
}

int count_places(const Topology& topology, const Policy& policy) {
    const auto cpus = cpus_for(topology, policy);
    if (!cpus) return 0;
    for (const Layout& layout : policy.layouts) {
        Placer placer(topology, policy, layout, *cpus);
        if (layout.domains == Domains::objects && placer.divide({}) && placer.room() > 0)
            return static_cast<int>(placer.room());
    }
    return 0;
}

Result<int> count_objects(const Topology& topology, const Policy& policy, Level level) {
    if (!topology.has(level)) return lacks(level);
    const auto cpus = cpus_for(topology, policy);
    return static_cast<int>(topology.divide(cpus ? *cpus : topology.cpus(), level).size());
}

}  // namespace hawser::launcher::placement
