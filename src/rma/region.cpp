#include "rma/region.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/sysinfo.h>
#include <unistd.h>

#include <cerrno>

namespace hawser::rma {
namespace {

constexpr std::size_t huge_page = 2 << 20;

// Record locks belong to processes, so they keep apart ranks that share one open file.
bool set_lock(int file, short type) {
    struct flock first_byte {};
    first_byte.l_type = type;
    first_byte.l_len = 1;
    while (fcntl(file, F_SETLKW, &first_byte) != 0)
        if (errno != EINTR) return false;
    return true;
}

Result<std::int64_t> lengthen(int file, std::size_t bytes) {
    struct stat status {};
    if (fstat(file, &status) != 0) return system_error("measuring shared memory");
    const std::size_t start = rounded_up(status.st_size, Region::page_bytes());
    // Growing a file past this limit would kill the process with SIGXFSZ.
    if (rlimit limit{}; getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur < start + bytes)
        return Error{Fault::system,
                     fmt::format("it needs `ulimit -f` of at least {} KiB", (start + bytes) >> 10)};
    if (ftruncate(file, static_cast<off_t>(start + bytes)) != 0) return system_error("sizing shared memory");
    return static_cast<std::int64_t>(start);
}

}  // namespace

std::size_t Region::page_bytes() { return sysconf(_SC_PAGESIZE); }

Result<std::int64_t> Region::claim(int file, std::size_t bytes) {
    // The kernel would grant any length, and kill whoever touched too much of it.
    if (struct sysinfo host{}; sysinfo(&host) == 0 && bytes / host.mem_unit > host.totalram + host.totalswap)
        return Error{Fault::no_memory, fmt::format("{} bytes is more than this host has", bytes)};
    if (!set_lock(file, F_WRLCK)) return system_error("locking shared memory");
    Result<std::int64_t> offset = lengthen(file, bytes);
    set_lock(file, F_UNLCK);
    return offset;
}

void Region::discard(int file, std::int64_t offset, std::size_t bytes) {
    // If this fails, the memory comes back when the job ends.
    fallocate(file, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, offset, static_cast<off_t>(bytes));
}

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
