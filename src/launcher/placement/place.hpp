// Applies a policy to one host.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "job/locality.hpp"
#include "launcher/placement/policy.hpp"

namespace hawser::launcher::placement {

struct LocalRank {
    int rank;
    std::uint32_t program;
};

struct HostPlacement {
    std::vector<Cpus>
        cpus;         // For each rank, ascending. A rank that gets all usable CPUs is unbound, and has none.
    Cpus usable;      // Ascending.
    int domains = 0;  // Zero if nothing was mapped.

    const Cpus& cpus_of(std::size_t index) const { return cpus[index].empty() ? usable : cpus[index]; }
    // How many CPUs the ranks have between them.
    std::size_t cpus_in_use() const;
};

// The topology, with as much detail as the policy needs. See Topology::load for the description.
Result<Topology> load_topology_for(const Policy& policy, const std::string& description);

// `ranks` are the host's, ascending.
Result<HostPlacement> place(const Topology& topology, const Policy& policy, std::span<const LocalRank> ranks);

// Places the ranks within this process's affinity mask. It reads the topology only if that can matter.
Result<HostPlacement> place_on_this_host(const Policy& policy, std::span<const LocalRank> ranks);

// Where each rank would run if this host were all that hwloc's variables describe, with however many CPUs.
// Empty if they describe none.
std::vector<job::Locality> described_localities(const Policy& policy, std::span<const LocalRank> ranks);

// How many ranks the policy's objects have places for. It is zero if they have none.
int count_places(const Topology& topology, const Policy& policy);

// How many objects of the level have CPUs that the policy may use. If its list of CPUs does not suit
// this host, which may get no rank, they all count.
Result<int> count_objects(const Topology& topology, const Policy& policy, Level level);

}  // namespace hawser::launcher::placement
