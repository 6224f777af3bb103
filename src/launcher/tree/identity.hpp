// Which names mean the same host.
#pragma once

#include <string>

namespace hawser::launcher {

// Equal for two processes that can share a job's memory and socket, whatever names led to them.
std::string host_identity();

// Whether the name is plainly this host's. Only one that starts like this host's own is looked up;
// any other alias is found out by `host_identity`, after a login.
bool is_this_host(const std::string& name);

}  // namespace hawser::launcher
