// The commands. Each is defined in the file or folder of its name.
#pragma once

#include <array>

#include "cli/command.hpp"

namespace hawser::cli {

extern const Command attach_command;
extern const Command bench_command;
extern const Command doctor_command;
extern const Command explain_command;
extern const Command info_command;
extern const Command map_command;
extern const Command ps_command;
extern const Command run_command;
extern const Command top_command;

// In the order of --help.
inline constexpr std::array commands{
    &doctor_command, &bench_command, &info_command,   &map_command, &explain_command,
    &ps_command,     &top_command,   &attach_command, &run_command,
};

}  // namespace hawser::cli
