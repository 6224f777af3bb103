#include "rma/region.hpp"

#include <sys/mman.h>

#include <cstdint>

#include "base/mapping.hpp"

namespace hawser::rma {

Result<Region> Region::map(int file, std::int64_t offset, std::size_t bytes, std::size_t alignment) {
    const std::size_t reserved_bytes = bytes + alignment - page_bytes();
    void* const reserved = mmap(nullptr, reserved_bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (reserved == MAP_FAILED) return system_error("mapping a window");
    Region region;
    region.reserved_ = reserved;
    region.reserved_bytes_ = reserved_bytes;
    region.start_ =
        reinterpret_cast<std::byte*>(rounded_up(reinterpret_cast<std::uintptr_t>(reserved), alignment));
    const int kind = file < 0 ? MAP_PRIVATE | MAP_ANONYMOUS : MAP_SHARED;
    if (mmap(region.start_, bytes, PROT_READ | PROT_WRITE, kind | MAP_FIXED, file, offset) == MAP_FAILED)
        return system_error("mapping a window");
    if (bytes >= huge_page) madvise(region.start_, bytes, MADV_HUGEPAGE);
    return region;
}

Region::~Region() {
    if (reserved_) munmap(reserved_, reserved_bytes_);
}

}  // namespace hawser::rma
