// Stretches at the end of a host's shared file, for windows and heaps.
#pragma once

#include <cstddef>
#include <cstdint>

#include "base/result.hpp"

namespace hawser::transport::shm {

// Lengthens the file by a stretch that nobody else gets, and returns its offset.
Result<std::int64_t> claim_stretch(int file, std::size_t bytes);
// Gives a stretch's memory back to the system. Its offsets are not used again.
void discard_stretch(int file, std::int64_t offset, std::size_t bytes);

}  // namespace hawser::transport::shm
