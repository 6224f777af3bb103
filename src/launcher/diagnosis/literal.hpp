#pragma once

#include <sys/types.h>

#include <cstdint>
#include <string>

namespace hawser::launcher {

// A string literal of another process, read from the file that it is mapped from. Empty if that fails.
std::string read_literal(pid_t process, std::uintptr_t address);

}  // namespace hawser::launcher
