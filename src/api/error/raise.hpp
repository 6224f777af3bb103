#pragma once

namespace hawser::api {

class Comm;
struct Failure;

// Whose handler takes the errors of calls that have no communicator. Null while MPI is not running.
const Comm* comm_for_stray_errors();

// Runs the communicator's error handler, under the lock, and returns the code for the program.
// `comm` is null before MPI_Init and after MPI_Finalize, where errors are fatal.
int raise_error(const Comm* comm, const char* procedure, const Failure& failure) noexcept;

}  // namespace hawser::api
