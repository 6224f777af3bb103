// Where in its host a process runs, and how far a device is from there. It comes from a few files of sysfs,
// since hundreds of ranks that each loaded the host's whole topology would take seconds.
#pragma once

#include <compare>
#include <string>

namespace hawser::job {

// The objects that hold all of a process's CPUs, by numbers that are the same throughout its host.
struct Locality {
    static constexpr int unknown = -1;  // Or its CPUs lie in several.

    auto operator<=>(const Locality&) const = default;  // NOLINT(modernize-use-nullptr)

    int package = unknown;
    int numa = unknown;
    int cache = unknown;  // The third level.
};

// That of this thread's affinity mask. /sys is looked for under `root`.
Locality own_locality(const std::string& root = "");

// The firmware's distance between this thread's NUMA node and a device's, or 0 if either is unknown.
// `device` is its folder below /sys, such as "class/net/eth0/device".
int distance_to_device(const std::string& device, const std::string& root = "");

}  // namespace hawser::job
