// One process's InfiniBand and RoCE: a module for each port, and the memory registered with them.
#pragma once

#include "transport/families.hpp"
#include "transport/registry.hpp"
#include "transport/verbs/functions.hpp"

namespace hawser::transport::verbs {

OpenedFamily open(Services& services, Directory& directory, const Circumstances& given, std::string& why_not);

// Opens the family with these in place of the library and the process's limits.
OpenedFamily open_over(const Functions& functions, Budget budget, Services& services, Directory& directory,
                       const Circumstances& given, std::string& why_not);

}  // namespace hawser::transport::verbs
