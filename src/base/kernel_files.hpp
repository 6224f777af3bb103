// What /proc and /sys say.
#pragma once

#include <cstdint>
#include <string>

namespace hawser {

// Empty if it cannot be read.
std::string read_kernel_file(const std::string& path);

// Differs from one boot of a machine to any other. Empty without /proc.
std::string boot_id();

// The number of this process's namespace of a kind, such as "net". Zero without /proc.
std::uint64_t own_namespace(const std::string& kind);

}  // namespace hawser
