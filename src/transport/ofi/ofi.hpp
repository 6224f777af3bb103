// One process's libfabric: a module for each of its adapters, and how a waiting rank sleeps on them.
#pragma once

#include "transport/families.hpp"

namespace hawser::transport::ofi {

struct Library;

// libfabric is loaded only if the host has a device that needs it, or a setting asks for it.
OpenedFamily open(Services& services, Directory& directory, const Circumstances& given, std::string& why_not);

// Opens a family that is known to be wanted, over a library that is at hand.
OpenedFamily open_over(const Library& library, Services& services, Directory& directory,
                       const Circumstances& given, bool library_caches = false);

}  // namespace hawser::transport::ofi
