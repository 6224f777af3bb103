// Zeroed memory for a window: a stretch of the host's shared file, or else a process's own.
#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>

#include "base/result.hpp"

namespace hawser::rma {

class Region {
public:
    // `bytes` and `alignment` are multiples of a page. With `file` -1, the memory is private.
    static Result<Region> map(int file, std::int64_t offset, std::size_t bytes, std::size_t alignment);

    Region() = default;
    Region(Region&& other) noexcept { *this = std::move(other); }
    Region& operator=(Region&& other) noexcept {
        std::swap(reserved_, other.reserved_);
        std::swap(reserved_bytes_, other.reserved_bytes_);
        std::swap(start_, other.start_);
        return *this;
    }
    ~Region();

    std::byte* start() const { return start_; }

private:
    void* reserved_ = nullptr;  // Longer than what is used, by what alignment takes.
    std::size_t reserved_bytes_ = 0;
    std::byte* start_ = nullptr;
};

}  // namespace hawser::rma
