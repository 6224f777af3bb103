#pragma once

#include <sys/mman.h>
#include <unistd.h>

#include <cstddef>
#include <utility>

#include "base/result.hpp"

namespace hawser {

inline constexpr std::size_t huge_page = 2 << 20;
inline std::size_t page_bytes() { return sysconf(_SC_PAGESIZE); }

constexpr std::size_t rounded_up(std::size_t bytes, std::size_t unit) {
    return (bytes + unit - 1) / unit * unit;
}

// Owns a writable mapping: a shared view of part of a file, or fresh memory.
class Mapping {
public:
    static Result<Mapping> of(int descriptor, std::size_t offset, std::size_t bytes) {
        void* start = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_NORESERVE, descriptor,
                           static_cast<off_t>(offset));
        if (start == MAP_FAILED) return system_error("mapping shared memory");
        madvise(start, bytes, MADV_DONTDUMP);  // A core dump would fill in every hole.
        return Mapping(static_cast<std::byte*>(start), bytes);
    }

    // Fresh pages that a device will pin. A forked child does not get them, so they are never copied.
    static Result<Mapping> for_device(std::size_t bytes) {
        void* start = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        if (start == MAP_FAILED) return system_error("mapping buffers for a device");
        madvise(start, bytes, MADV_DONTFORK);
        return Mapping(static_cast<std::byte*>(start), bytes);
    }

    Mapping(Mapping&& other) noexcept : start_(std::exchange(other.start_, nullptr)), bytes_(other.bytes_) {}
    Mapping& operator=(Mapping&&) = delete;
    ~Mapping() {
        if (start_) munmap(start_, bytes_);
    }

    std::byte* start() const { return start_; }

private:
    Mapping(std::byte* start, std::size_t bytes) : start_(start), bytes_(bytes) {}

    std::byte* start_;
    std::size_t bytes_;
};

}  // namespace hawser
