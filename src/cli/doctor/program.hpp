// `hawser doctor PROGRAM`: which MPI a program was built for, and whether Hawser can take its place.
#pragma once

#include <string>
#include <vector>

#include "base/result.hpp"
#include "cli/doctor/findings.hpp"

namespace hawser::cli::doctor {

struct MpiNeed {
    std::string file;  // The program, or one of its libraries.
    std::string library;
    std::string_view abi;
};

// It does not run the program.
Result<std::vector<MpiNeed>> examine_program(const std::string& name, Findings& findings);

}  // namespace hawser::cli::doctor
