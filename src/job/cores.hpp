// How much of the machine this process may use.
#pragma once

#include <sched.h>

#include <optional>
#include <string>
#include <vector>

namespace hawser::job {

// This thread's, as long as the kernel needs.
std::vector<cpu_set_t> affinity_mask();
// The kernel's numbers of the CPUs in it, ascending.
std::vector<int> allowed_cpus();

// The tightest CPU quota on this process's cgroup or above it, in cores, for cgroup v1 and v2.
// /proc and /sys are looked for under `root`.
std::optional<double> cpu_quota(const std::string& root = "");

// How many threads can stay busy at once on `allowed` CPUs, under the quota: at least one.
int usable_cores(std::size_t allowed = allowed_cpus().size());

}  // namespace hawser::job
