// Runs one of the MPI programs in Hawser's libexec/ through mpirun, and reads what it prints.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/function_ref.hpp"
#include "base/result.hpp"

namespace hawser::cli {

struct OwnJob {
    std::vector<std::string> options;  // mpirun's.
    std::string program;               // As "hawser-measure".
    std::vector<std::string> arguments{};
    bool with_errors = false;  // Whether its standard error is read too, and not passed on.
};

// Gives `hear` each line as it comes. True if the job succeeded.
Result<bool> run_job(const OwnJob& job, FunctionRef<void(std::string_view)> hear);

}  // namespace hawser::cli
