#pragma once

#include <string>

namespace hawser::api {

// At any time, before MPI_Init too. `reason` completes the line "hawser: rank 3 ...".
[[noreturn]] void end_job(int status, const std::string& reason);

}  // namespace hawser::api
