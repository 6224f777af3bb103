#pragma once

#include <string>
#include <vector>

namespace hawser::launcher {

// The libraries that a 64-bit ELF file itself names. None, for any other file.
std::vector<std::string> needed_libraries(const std::string& path);

}  // namespace hawser::launcher
