// How a parallel file system spreads a file over its servers.
#pragma once

#include <cstdint>
#include <string>

namespace hawser::io {

// Zero is unknown, or not asked for.
struct Striping {
    std::int64_t unit = 0;    // The bytes that lie together on one server, and are locked together.
    std::int64_t factor = 0;  // How many servers take turns.
};

// Makes a new file on Lustre with that striping. Anywhere else, or if the file exists, it does nothing.
// True if it made the file, even if Lustre then refused the striping, which is only a hint.
bool create_striped(const std::string& path, Striping wanted, int permissions);

// Lustre gives both. Elsewhere the unit is the file system's block, such as GPFS's.
Striping striping_of(int descriptor);

}  // namespace hawser::io
