#pragma once

#include <vector>

#include "launcher/agent/binding.hpp"
#include "launcher/messages.hpp"

namespace hawser::launcher {

// `ranks` are this host's, and `cpus` has an entry for each.
HostMap map_host(const Launch& launch, const std::vector<int>& ranks, const std::vector<Cpus>& cpus);

}  // namespace hawser::launcher
