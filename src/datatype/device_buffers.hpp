// What code outside this layer does with whole buffers that may be on a device.
#pragma once

#include <optional>

#include "base/lock.hpp"
#include "datatype/buffer.hpp"
#include "memory/driver.hpp"

namespace hawser::datatype {

// Like copy(), for a caller that holds `lock`. That is let go meanwhile if either buffer is on a device.
[[gnu::noinline]] void copy_unlocked(Lock& lock, Buffer from, Buffer to, std::size_t bytes);

// The queue that writes a device buffer which has no gaps and lies in one allocation. Null for any other.
memory::Queue* queue_of(const Buffer& buffer);
// For two such buffers.
void copy_within(memory::Queue& queue, const Buffer& from, const Buffer& to, std::size_t bytes);
// Nothing for any other buffer, and for memory that other processes cannot map.
std::optional<memory::Export> export_buffer(const Buffer& buffer);

}  // namespace hawser::datatype
