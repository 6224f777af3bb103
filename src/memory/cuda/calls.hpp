// The driver's functions, and what every use of them needs.
#pragma once

#include <fmt/format.h>

#include <atomic>

#include "memory/cuda/api.hpp"
#include "memory/driver.hpp"

namespace hawser::memory::cuda {

inline Pointer pointer_to(const void* address) { return reinterpret_cast<Pointer>(address); }

struct Calls : Api {
    void check(Status status, const char* action) const {
        if (status == Status::success) return;
        const char* name = nullptr;
        error_name(status, &name);
        fail_copy(fmt::format("CUDA could not {}: {}", action,
                              name ? name : fmt::format("error {}", static_cast<unsigned>(status))));
    }

    std::atomic<std::uint64_t> contexts_seen{0};
};

// Makes a context the calling thread's while it lives, and leaves the program's own as it was.
class Current {
public:
    Current(const Calls& calls, Context context) : calls_(calls) {
        calls.check(calls.push_context(context), "enter a buffer's context");
    }
    Current(Current&&) = delete;
    ~Current() {
        Context left = nullptr;
        calls_.pop_context(&left);
    }

private:
    const Calls& calls_;
};

}  // namespace hawser::memory::cuda
