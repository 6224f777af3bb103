#include "launcher/agent/binding.hpp"

#include <hwloc.h>

#include <algorithm>
#include <cstdlib>
#include <memory>

#include "job/cores.hpp"

namespace hawser::launcher {
namespace {

using Topology = std::unique_ptr<hwloc_topology, decltype(&hwloc_topology_destroy)>;

// Only packages, cores and hardware threads: everything else costs start-up time.
Result<Topology> load_topology() {
    // The ranks' environment comes from the coordinator, so they do not see this.
    setenv("HWLOC_PLUGINS_PATH", "", 1);
    hwloc_topology_t topology = nullptr;
    if (hwloc_topology_init(&topology) != 0) return system_error("cannot start hwloc");
    Topology owner(topology, hwloc_topology_destroy);
    hwloc_topology_set_all_types_filter(topology, HWLOC_TYPE_FILTER_KEEP_NONE);
    for (const auto type : {HWLOC_OBJ_PACKAGE, HWLOC_OBJ_CORE})
        hwloc_topology_set_type_filter(topology, type, HWLOC_TYPE_FILTER_KEEP_ALL);
    // The x86 component moves to every CPU in turn to ask it what sysfs already says.
    hwloc_topology_set_components(topology, HWLOC_TOPOLOGY_COMPONENTS_FLAG_BLACKLIST, "x86");
    unsigned long flags = HWLOC_TOPOLOGY_FLAG_INCLUDE_DISALLOWED;  // The affinity mask says what is allowed.
#if HWLOC_API_VERSION >= 0x20800
    flags |=
        HWLOC_TOPOLOGY_FLAG_NO_DISTANCES | HWLOC_TOPOLOGY_FLAG_NO_MEMATTRS | HWLOC_TOPOLOGY_FLAG_NO_CPUKINDS;
#endif
    hwloc_topology_set_flags(topology, flags);
    if (hwloc_topology_load(topology) != 0) return system_error("cannot read this host's topology");
    return owner;
}

// The allowed CPUs of each object of that type that has any, with neighbours next to each other.
Result<std::vector<Cpus>> find_units(hwloc_obj_type_t type, const Cpus& allowed) {
    const auto topology = load_topology();
    if (!topology) return topology.error();
    const int depth = hwloc_get_type_or_below_depth(topology->get(), type);
    std::vector<Cpus> units;
    for (hwloc_obj_t unit = nullptr; (unit = hwloc_get_next_obj_by_depth(topology->get(), depth, unit));) {
        Cpus cpus;
        for (const int cpu : allowed)
            if (hwloc_bitmap_isset(unit->cpuset, cpu)) cpus.push_back(cpu);
        if (!cpus.empty()) units.push_back(std::move(cpus));
    }
    if (units.empty()) return Error{Fault::system, "hwloc knows none of the CPUs that mpirun may use"};
    return units;
}

// Every core is in some rank's share, so that threads and other jobs have room to spread. In an
// uneven crowd the kernel balances better than any fixed assignment.
Cpus share_of(std::size_t rank, std::size_t ranks, const std::vector<Cpus>& cores) {
    if (ranks > cores.size() && ranks % cores.size() != 0) return {};
    const std::size_t first = rank * cores.size() / ranks;
    const std::size_t end = std::max(first + 1, (rank + 1) * cores.size() / ranks);
    Cpus share;
    for (std::size_t core = first; core < end; ++core)
        share.insert(share.end(), cores[core].begin(), cores[core].end());
    return share;
}

}  // namespace

Result<std::vector<Cpus>> bind_ranks(Binding binding, std::size_t ranks) {
    std::vector<Cpus> bound(ranks);
    const Cpus allowed = job::allowed_cpus();
    const bool by_default = binding == Binding::shares;
    if (binding == Binding::none || allowed.size() <= 1 || (by_default && ranks == 1)) return bound;
    const auto units = find_units(binding == Binding::hwthread ? HWLOC_OBJ_PU
                                  : binding == Binding::socket ? HWLOC_OBJ_PACKAGE
                                                               : HWLOC_OBJ_CORE,
                                  allowed);
    if (!units && by_default) return bound;
    if (!units) return units.error();
    for (std::size_t rank = 0; rank < ranks; ++rank)
        bound[rank] = by_default ? share_of(rank, ranks, *units)
                                 : (*units)[std::min(rank, rank * units->size() / ranks)];
    return bound;
}

}  // namespace hawser::launcher
