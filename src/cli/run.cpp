// `hawser run`: mpirun's substitution, for a process that another launcher starts.
#include <fmt/format.h>

#include <cstdio>

#include "base/text.hpp"
#include "cli/commands.hpp"
#include "launcher/agent/program.hpp"
#include "launcher/agent/redirect.hpp"
#include "launcher/agent/spawn.hpp"
#include "launcher/environment.hpp"

namespace hawser::cli {
namespace {

launcher::Failure start(const std::vector<std::string>& command) {
    launcher::Program program;
    if (auto failure = launcher::find_program({command, launcher::own_environment(), ""}, program))
        return *failure;
    if (auto failure = launcher::add_redirect(program, 1)) return *failure;
    return {launcher::cannot_run_status, launcher::become(program).message};
}

Result<int> run_program(const Arguments& arguments) {
    if (arguments.operands.empty()) return usage_error("no program to run; see hawser run --help");
    const launcher::Failure failure = start(arguments.operands);
    std::fputs(fmt::format("hawser: {}\n", printable(failure.text)).c_str(), stderr);
    return failure.status;
}

}  // namespace

const Command run_command{
    .name = "run",
    .operands = "PROGRAM [ARGUMENT...]",
    .summary = "Run a program on Hawser without mpirun, whichever MPI it was built for",
    .details = "The program takes this process's place. Under a scheduler: srun hawser run ./solver",
    .forwards = true,
    .run = run_program,
};

}  // namespace hawser::cli
