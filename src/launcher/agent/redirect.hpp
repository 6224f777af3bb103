#pragma once

#include <optional>

#include "launcher/agent/program.hpp"

namespace hawser::launcher {

// Makes the program and its children load the Hawser that this process belongs to, whichever MPI they
// were built for: see launcher/redirect/. Fails if the program is out of the auditor's reach and
// would make each of its `ranks` a job by itself.
std::optional<Failure> add_redirect(Program& program, int ranks);

}  // namespace hawser::launcher
