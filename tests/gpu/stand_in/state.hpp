// A stand-in for CUDA's driver, built as libcuda.so.1. It has two devices, and is strict where a real driver
// may forgive: the processor faults on its device memory, copies take effect only when they are found to be
// over, and a handle of a destroyed context ends the process.
#pragma once

#include <sys/types.h>

#include <chrono>
#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <mutex>
#include <optional>

#include "cuda_calls.h"

// NOLINTBEGIN(readability-identifier-naming): the driver's own names.
struct CUctx_st {
    int device;
    unsigned long long id;  // 0 once it has been destroyed or reset.
};

struct CUstream_st {
    struct Work {
        std::chrono::steady_clock::time_point due;
        std::function<int()> run;
    };

    CUctx_st* context;
    unsigned long long context_id;
    std::deque<Work> pending{};
    std::uint64_t finished = 0;
    std::uint64_t asked = 0;  // How much work it had been given when it was last queried.
    int status = 0;           // Of the first work that failed.
};
// NOLINTEND(readability-identifier-naming)

namespace stand_in {

enum Status {
    success = 0,
    invalid_value = 1,
    out_of_memory = 2,
    not_initialized = 3,
    no_device = 100,
    invalid_device = 101,
    invalid_context = 201,
    already_mapped = 208,
    invalid_ptx = 218,
    invalid_handle = 400,
    not_ready = 600,
    illegal_address = 700,
    context_is_destroyed = 709,
    already_registered = 712,
    not_supported = 801,
};

inline constexpr int device_count = 2;

struct Allocation {
    enum class Kind { device, pooled, managed, pinned, registered, alias, opened };

    bool on_host() const { return kind == Kind::pinned || kind == Kind::registered; }

    Kind kind;
    Address start;
    std::size_t bytes;
    Address backing;    // Where its bytes really are, in the process `owner`.
    CUctx_st* context;  // Null for a pool's and a virtual mapping's.
    int device;
    pid_t owner = 0;  // 0 for this process.
    unsigned long long id = 0;
    bool synchronous = false;
};

// Every entry point holds it.
[[nodiscard]] std::unique_lock<std::recursive_mutex> lock();
[[noreturn]] void misuse(const char* what);

bool initialized();
// Null if the thread has none, or it is destroyed.
CUctx_st* current_context();
CUctx_st* primary_context(int device);

Allocation* find_allocation(Address address);
void free_allocations_of(const CUctx_st* context);
// Copies now, within one allocation at each end.
int copy_now(Address to, Address from, std::size_t bytes);

// Where a kernel finds these bytes. Null unless they are within one allocation of this process.
void* kernel_view(Address start, std::size_t bytes);

// Adds work to a stream of the current context.
int enqueue(CUstream_st* stream, std::function<int()> run);

}  // namespace stand_in
