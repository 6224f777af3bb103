// What /proc and /sys say.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace hawser {

// Empty if it cannot be read.
std::string read_kernel_file(const std::string& path);
// Reads /proc/ID/NAME, of a process or of a thread.
std::string read_process_file(std::int64_t id, std::string_view name);

// The numbers of a folder's entries that are named by a prefix and a number. Empty if it cannot be read.
std::vector<int> numbered_entries(const std::string& folder, std::string_view prefix = "");

// Differs from one boot of a machine to any other. Empty without /proc.
std::string boot_id();

// The number of this process's namespace of a kind, such as "net". Zero without /proc.
std::uint64_t own_namespace(const std::string& kind);

}  // namespace hawser
