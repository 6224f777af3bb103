#pragma once

#include <string>
#include <vector>

#include "base/result.hpp"

namespace hawser::launcher {

// Makes programs with this environment load the Hawser that mpirun belongs to, whichever MPI they
// were built for. See faces/redirect/.
Result<> add_redirect(std::vector<std::string>& environment);

}  // namespace hawser::launcher
