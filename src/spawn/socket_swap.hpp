#pragma once

#include <string>

#include "base/lock.hpp"
#include "base/result.hpp"

namespace hawser::spawn {

// Swaps descriptions with the process at the other end of the program's own connected socket, and
// reads nothing beyond them. It lets go of the lock meanwhile.
Result<std::string> swap_over_socket(Lock& lock, int socket, const std::string& ours);

}  // namespace hawser::spawn
