#pragma once

#include <optional>
#include <string>
#include <vector>

#include "launcher/messages.hpp"

namespace hawser::launcher {

// As in a shell.
inline constexpr int cannot_run_status = 126;
inline constexpr int not_found_status = 127;

// An application as this host runs it.
struct Program {
    // Where the agent finds `file`.
    std::string path() const;

    std::string file;  // Absolute, or relative to `directory`.
    std::vector<std::string> arguments;
    std::vector<std::string> environment;
    std::string directory;
};

// Looks in the application's folders, along its PATH, in its working directory, and then in its origin.
std::optional<Failure> find_program(const Application& application, Program& program);

}  // namespace hawser::launcher
