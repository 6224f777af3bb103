#include "transport/shm/shared_file.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/sysinfo.h>
#include <unistd.h>

#include <cerrno>

#include "base/mapping.hpp"

namespace hawser::transport::shm {
namespace {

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
    const std::size_t start = rounded_up(status.st_size, page_bytes());
    // Growing a file past this limit would kill the process with SIGXFSZ.
    if (rlimit limit{}; getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur < start + bytes)
        return Error{Fault::system,
                     fmt::format("it needs `ulimit -f` of at least {} KiB", (start + bytes) >> 10)};
    if (ftruncate(file, static_cast<off_t>(start + bytes)) != 0) return system_error("sizing shared memory");
    return static_cast<std::int64_t>(start);
}

}  // namespace

Result<std::int64_t> claim_stretch(int file, std::size_t bytes) {
    // The kernel would grant any length, and kill whoever touched too much of it.
    if (struct sysinfo host{}; sysinfo(&host) == 0 && bytes / host.mem_unit > host.totalram + host.totalswap)
        return Error{Fault::no_memory, fmt::format("{} bytes is more than this host has", bytes)};
    if (!set_lock(file, F_WRLCK)) return system_error("locking shared memory");
    Result<std::int64_t> offset = lengthen(file, bytes);
    set_lock(file, F_UNLCK);
    return offset;
}

void discard_stretch(int file, std::int64_t offset, std::size_t bytes) {
    // If this fails, the memory comes back when the job ends.
    fallocate(file, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, offset, static_cast<off_t>(bytes));
}

}  // namespace hawser::transport::shm
