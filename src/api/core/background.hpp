// Keeps large nonblocking operations going while the program computes.
#pragma once

#include <cstddef>

#include "datatype/buffer.hpp"

namespace hawser::api {

namespace detail {
void tell_helper(std::size_t bytes);
}

// From a device even the shortest message leaves only after a copy, which outlasts the call that starts it.
// So it counts as a transfer that is worth waking the thread for.
inline constexpr std::size_t device_copy_work = 256 << 10;
inline std::size_t work_to_send(const datatype::Buffer& buffer) {
    return buffer.bytes + (buffer.on_device() ? device_copy_work : 0);
}

// For an operation that is being started. Programs whose transfers are all small or blocking never
// get the thread.
inline void advance_in_background(std::size_t bytes) {
    constexpr std::size_t least_bytes = 64 << 10;
    if (bytes >= least_bytes) [[unlikely]]
        detail::tell_helper(bytes);
}

}  // namespace hawser::api
