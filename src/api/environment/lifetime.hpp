#pragma once

#include <string_view>

namespace hawser::api {

// At any time, before MPI_Init too. `reason` completes the line "hawser: rank 3 ...".
[[noreturn]] void end_job(int status, std::string_view reason);

// Under the lock, from any thread. The engine runs at least from the one to the other.
void begin_session(int thread_level);
void end_session();

}  // namespace hawser::api
