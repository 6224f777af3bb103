// A host's CPUs, and the packages, NUMA domains, caches and cores that they lie in. Only this file's
// implementation knows hwloc.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.hpp"

namespace hawser::launcher::placement {

// The kinds of object in a host, from the largest to the smallest.
enum class Level : std::uint8_t { host, package, numa, l3cache, l2cache, l1cache, core, hwthread };

inline bool is_cache(Level level) { return level >= Level::l3cache && level <= Level::l1cache; }

// Takes any launcher's word in lower case, which may be cut short: "socket", "numanode", "l3".
std::optional<Level> level_named(std::string_view word);

// For messages: "NUMA domain".
std::string_view noun_for(Level level);

// The kernel's numbers of hardware threads.
using Cpus = std::vector<int>;

// Linux numbers no more CPUs than this.
inline constexpr int most_cpus = 8192;

class Topology {
public:
    // `description` is the name of an XML file of hwloc's, or a synthetic topology. If it is empty, the
    // result is the part of this host that is in this process's affinity mask. Reading a real host's
    // caches takes time, so they may be left out.
    static Result<Topology> load(const std::string& description, bool with_caches);

    // The description that HWLOC_SYNTHETIC or HWLOC_XMLFILE gives of this host, or nothing.
    static std::string described_by_variables();

    // Neighbours are next to each other.
    const Cpus& cpus() const { return cpus_; }
    // The kernel's numbers of the NUMA nodes, including those that have only memory.
    const std::vector<int>& memory_nodes() const { return memory_nodes_; }

    bool has(Level level) const;
    bool has_cpu(int cpu) const;

    // hwloc's logical index of the object that holds the CPU, or -1 if there is none.
    int object_of(int cpu, Level level) const { return paths_.at(cpu).at(static_cast<std::size_t>(level)); }

    // The CPUs, grouped by their objects of that level, in the order in which those first occur.
    std::vector<Cpus> divide(const Cpus& cpus, Level level) const;

    // A CPU's objects, by level.
    using Path = std::array<int, static_cast<std::size_t>(Level::hwthread) + 1>;

private:
    Cpus cpus_;
    std::vector<Path> paths_;  // By CPU. One that may not be used has -1 throughout.
    std::vector<int> memory_nodes_;
};

}  // namespace hawser::launcher::placement
