// What happens when the kernel or the allocator has nothing to give.
#pragma once

#include <unistd.h>

#include <cerrno>
#include <exception>
#include <new>

namespace hawser {

// Whether the system call that just failed may succeed if it is made again later.
inline bool worth_retrying() {
    return errno == EAGAIN || errno == EINTR || errno == ENOMEM || errno == ENOBUFS;
}

// Makes a system call, and again for up to a second while the kernel has no memory for it.
template <typename Call>
auto despite_shortage(Call&& call) {
    auto result = call();
    for (int tries = 0; result < 0 && (errno == ENOMEM || errno == ENOBUFS) && tries < 1000; ++tries) {
        usleep(1000);
        result = call();
    }
    return result;
}

// `end` runs when a failed allocation has no caller to go to. If it returns, the process terminates as usual.
void when_memory_runs_out(void (*end)());

// For work that others wait on, and that could be neither undone nor resumed.
template <typename Work>
[[gnu::always_inline]] inline decltype(auto) whole_or_fatal(Work&& work) {
    try {
        return work();
    } catch (const std::bad_alloc&) {
        std::terminate();
    }
}

}  // namespace hawser
