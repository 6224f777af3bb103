#include "launcher/placement/topology.hpp"

#include <fmt/format.h>
#include <hwloc.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <map>
#include <memory>

#include "base/text.hpp"
#include "base/text_file.hpp"
#include "job/cores.hpp"

namespace hawser::launcher::placement {
namespace {

struct LevelRow {
    std::string_view noun;
    std::string_view names;
    hwloc_obj_type_t type;
};

// By Level.
constexpr std::array level_table{
    LevelRow{"host", "board machine", HWLOC_OBJ_MACHINE},
    LevelRow{"package", "package socket", HWLOC_OBJ_PACKAGE},
    LevelRow{"NUMA domain", "numanode", HWLOC_OBJ_NUMANODE},
    LevelRow{"L3 cache", "l3cache l3dcache l3ucache cache3", HWLOC_OBJ_L3CACHE},
    LevelRow{"L2 cache", "l2cache l2dcache l2ucache cache2", HWLOC_OBJ_L2CACHE},
    LevelRow{"L1 cache", "l1cache l1dcache l1ucache l1icache cache1", HWLOC_OBJ_L1CACHE},
    LevelRow{"core", "core", HWLOC_OBJ_CORE},
    LevelRow{"hardware thread", "hwthread", HWLOC_OBJ_PU},
};

constexpr std::size_t largest_xml_file = 16 << 20;

using Hwloc = std::unique_ptr<hwloc_topology, decltype(&hwloc_topology_destroy)>;

Result<Hwloc> start_hwloc_without_plugins() {
    // hwloc reads this as it starts. It is put back, since mpirun's environment becomes the ranks'.
    constexpr const char* plugins = "HWLOC_PLUGINS_PATH";
    const bool users_own = std::getenv(plugins) != nullptr;
    if (!users_own) setenv(plugins, "", 1);
    hwloc_topology_t topology = nullptr;
    const int started = hwloc_topology_init(&topology);
    if (!users_own) unsetenv(plugins);
    if (started != 0) return system_error("cannot start hwloc");
    return Hwloc(topology, hwloc_topology_destroy);
}

// Whatever hwloc is not told to skip costs start-up time.
void choose_this_host(hwloc_topology_t topology, bool with_caches) {
    // In a described host a NUMA node may hang from any object, and would grow if that were left out.
    if (Topology::described_by_variables().empty()) {
        hwloc_topology_set_all_types_filter(topology, HWLOC_TYPE_FILTER_KEEP_NONE);
        // A real NUMA node that is smaller than a package hangs from a group.
        hwloc_topology_set_type_filter(topology, HWLOC_OBJ_GROUP, HWLOC_TYPE_FILTER_KEEP_STRUCTURE);
        for (const LevelRow& row : level_table)
            if (with_caches || !hwloc_obj_type_is_cache(row.type))
                hwloc_topology_set_type_filter(topology, row.type, HWLOC_TYPE_FILTER_KEEP_ALL);
    }
    // The x86 component moves to every CPU in turn to ask it what sysfs already says.
    hwloc_topology_set_components(topology, HWLOC_TOPOLOGY_COMPONENTS_FLAG_BLACKLIST, "x86");
    unsigned long flags = HWLOC_TOPOLOGY_FLAG_INCLUDE_DISALLOWED;  // The affinity mask says what is allowed.
#if HWLOC_API_VERSION >= 0x20800
    flags |=
        HWLOC_TOPOLOGY_FLAG_NO_DISTANCES | HWLOC_TOPOLOGY_FLAG_NO_MEMATTRS | HWLOC_TOPOLOGY_FLAG_NO_CPUKINDS;
#endif
    hwloc_topology_set_flags(topology, flags);
}

// The product of the counts in a synthetic topology. Attributes, in brackets of either kind, have none.
double cpus_in_synthetic(std::string_view description) {
    std::string counts;
    int depth = 0;
    for (const char letter : description) {
        depth += letter == '(' || letter == '[';
        counts += depth > 0 || letter == ':' || letter == '\n' ? ' ' : letter;
        depth -= letter == ')' || letter == ']';
    }
    double product = 1;
    for (const std::string_view word : split(counts, ' '))
        product *= std::max(std::strtod(std::string(word).c_str(), nullptr), 1.0);
    return product;
}

Error too_many_cpus(const std::string& description) {
    return {Fault::invalid,
            fmt::format("topology '{}' has CPUs beyond the {} that a host may have", description, most_cpus)};
}

Result<> load_described(hwloc_topology_t topology, const std::string& description) {
    if (access(description.c_str(), F_OK) == 0 || description.ends_with(".xml")) {
        auto xml = read_text_file("topology file", description, largest_xml_file);
        if (!xml) return xml.error();
        std::erase(*xml, '\r');
        if (hwloc_topology_set_xmlbuffer(topology, xml->c_str(), static_cast<int>(xml->size()) + 1) == 0 &&
            hwloc_topology_load(topology) == 0)
            return {};
        return Error{Fault::invalid,
                     fmt::format("topology file {} is not XML that this host's hwloc can read; write it with "
                                 "`lstopo --of xml`",
                                 description)};
    }
    if (cpus_in_synthetic(description) > most_cpus) return too_many_cpus(description);
    if (hwloc_topology_set_synthetic(topology, description.c_str()) == 0 &&
        hwloc_topology_load(topology) == 0)
        return {};
    return Error{Fault::invalid, fmt::format("'{}' is neither a file nor a synthetic topology such as "
                                             "'package:2 numa:4 core:8 pu:2'",
                                             description)};
}

// Memory of several kinds may lie beside the same CPUs. The first of the nearest nodes stands for them all.
Topology::Path path_of(hwloc_obj_t cpu) {
    Topology::Path path;
    path.fill(-1);
    const auto at = [&](Level level) -> int& { return path[static_cast<std::size_t>(level)]; };
    for (hwloc_obj_t object = cpu; object; object = object->parent) {
        for (std::size_t level = 0; level < level_table.size(); ++level)
            if (level_table[level].type == object->type)
                path[level] = static_cast<int>(object->logical_index);
        hwloc_obj_t memory = object->memory_first_child;
        while (memory && memory->type != HWLOC_OBJ_NUMANODE) memory = memory->memory_first_child;
        if (memory && at(Level::numa) < 0) at(Level::numa) = static_cast<int>(memory->logical_index);
    }
    if (at(Level::package) < 0) at(Level::package) = 0;
    if (at(Level::core) < 0) at(Level::core) = at(Level::hwthread);
    return path;
}

}  // namespace

std::optional<Level> level_named(std::string_view word) {
    for (std::size_t level = 0; level < level_table.size(); ++level)
        for (const std::string_view name : split(level_table[level].names, ' '))
            if (word.size() >= 2 && name.starts_with(word)) return static_cast<Level>(level);
    return std::nullopt;
}

std::string_view noun_for(Level level) { return level_table.at(static_cast<std::size_t>(level)).noun; }

std::string Topology::described_by_variables() {
    for (const char* variable : {"HWLOC_SYNTHETIC", "HWLOC_XMLFILE"})
        if (const char* description = std::getenv(variable)) return description;
    return "";
}

Result<Topology> Topology::load(const std::string& description, bool with_caches) {
    const auto owner = start_hwloc_without_plugins();
    if (!owner) return owner.error();
    hwloc_topology_t hwloc = owner->get();
    const bool is_this_host = description.empty();
    if (is_this_host) {
        choose_this_host(hwloc, with_caches);
        if (hwloc_topology_load(hwloc) != 0) return system_error("cannot read this host's topology");
    } else if (const auto loaded = load_described(hwloc, description); !loaded) {
        return loaded.error();
    }

    const Cpus allowed = job::allowed_cpus();
    Path unusable;
    unusable.fill(-1);
    Topology topology;
    for (hwloc_obj_t cpu = nullptr; (cpu = hwloc_get_next_obj_by_type(hwloc, HWLOC_OBJ_PU, cpu));) {
        const auto number = static_cast<int>(cpu->os_index);
        if (is_this_host && !std::ranges::binary_search(allowed, number)) continue;
        if (number < 0 || number >= most_cpus) return too_many_cpus(description);
        topology.cpus_.push_back(number);
        if (number >= std::ssize(topology.paths_)) topology.paths_.resize(number + 1, unusable);
        topology.paths_[number] = path_of(cpu);
    }
    for (hwloc_obj_t node = nullptr; (node = hwloc_get_next_obj_by_type(hwloc, HWLOC_OBJ_NUMANODE, node));)
        topology.memory_nodes_.push_back(static_cast<int>(node->os_index));
    if (topology.cpus_.empty())
        return Error{Fault::system, "hwloc knows none of the CPUs that mpirun may use"};
    return topology;
}

bool Topology::has(Level level) const {
    return std::ranges::any_of(cpus_, [&](int cpu) { return object_of(cpu, level) >= 0; });
}

bool Topology::has_cpu(int cpu) const {
    return cpu >= 0 && cpu < std::ssize(paths_) && object_of(cpu, Level::hwthread) >= 0;
}

std::vector<Cpus> Topology::divide(const Cpus& cpus, Level level) const {
    std::vector<Cpus> objects;
    std::map<int, std::size_t> positions;  // By logical index.
    for (const int cpu : cpus) {
        const auto [position, is_new] = positions.try_emplace(object_of(cpu, level), objects.size());
        if (is_new) objects.emplace_back();
        objects[position->second].push_back(cpu);
    }
    return objects;
}

}  // namespace hawser::launcher::placement
