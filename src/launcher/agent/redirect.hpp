#pragma once

#include "base/result.hpp"
#include "launcher/agent/program.hpp"

namespace hawser::launcher {

// Makes the program and its children load the Hawser that mpirun belongs to, whichever MPI they
// were built for. See faces/redirect/.
Result<> add_redirect(Program& program);

}  // namespace hawser::launcher
