#pragma once

#include <string>
#include <vector>

#include "base/result.hpp"

namespace hawser::launcher {

// Open MPI's "appfile" and MPICH's "configfile", as a command line: its lines, with colons between.
Result<std::vector<std::string>> words_of_program_file(const std::string& path);

}  // namespace hawser::launcher
