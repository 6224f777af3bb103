#include "io/storage.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <linux/magic.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <tuple>
#include <utility>

#include "io/mapped_write.hpp"
#include "io/names.hpp"

namespace hawser::io {
namespace {

// Local file systems, on which a mapping and write(2) work on the same pages. The first is also ext2 and
// ext3.
constexpr std::array<std::uint32_t, 6> mappable_file_systems{EXT4_SUPER_MAGIC,  XFS_SUPER_MAGIC,
                                                             BTRFS_SUPER_MAGIC, F2FS_SUPER_MAGIC,
                                                             TMPFS_MAGIC,       OVERLAYFS_SUPER_MAGIC};
constexpr long fuse_file_system = 0x65735546;  // FUSE_SUPER_MAGIC, which older headers lack.
// A mapping costs as much as about 16 writes, and each of its pages about half as much as one.
constexpr std::int64_t fewest_mapped_blocks = 16;
constexpr std::int64_t widest_mapped_spacing = 8192;

template <typename Call>
auto uninterrupted(Call call) {
    auto result = call();
    while (result < 0 && errno == EINTR) result = call();
    return result;
}

// Repeats `call`, which is given the bytes done so far, until it has moved them all, returns 0 or fails.
template <typename Call>
Moved move_all(std::int64_t offset, std::int64_t bytes, const char* verb, Call call) {
    for (std::int64_t done = 0; done < bytes;) {
        const ssize_t more = uninterrupted([&] { return call(done); });
        if (more == 0) return {done, {}};
        if (const int number = errno; more < 0)
            return {done, error_of_errno(number, fmt::format("cannot {} at byte {}", verb, offset + done))};
        done += more;
    }
    return {bytes, {}};
}

}  // namespace

// A name that this host remembers may have been made since, or have been given to another file.
FileError Storage::open(const std::string& path, int flags, int permissions) {
    FileError error = open_once(path, flags, permissions);
    if (error ? error.number != ENOENT : !needs_locks_) return error;
    revalidate_directories(path);
    if (!error && ((flags & O_EXCL) != 0 || is_name_of(path, descriptor_))) return {};
    close();
    return open_once(path, flags, permissions);
}

FileError Storage::open_once(const std::string& path, int flags, int permissions) {
    const auto open_with = [&](int chosen) {
        return uninterrupted(
            [&] { return ::open(path.c_str(), chosen | O_CLOEXEC | O_NOCTTY, permissions); });
    };
    // Mapping and sieving need to read too. A pipe must not be opened so, since it would be its own reader.
    struct stat facts {};
    if ((flags & O_ACCMODE) == O_WRONLY && (stat(path.c_str(), &facts) != 0 || S_ISREG(facts.st_mode)))
        descriptor_ = open_with((flags & ~O_ACCMODE) | O_RDWR);
    if (descriptor_ < 0) descriptor_ = open_with(flags);
    const int number = descriptor_ < 0 || fstat(descriptor_, &facts) != 0 ? errno
                       : S_ISDIR(facts.st_mode)                           ? EISDIR
                                                                          : 0;
    if (number != 0) {
        close();
        return error_of_errno(number, fmt::format("cannot open {:.256}", path));
    }
    regular_ = S_ISREG(facts.st_mode);
    struct statfs system {};
    const bool known = regular_ && fstatfs(descriptor_, &system) == 0;
    on_fuse_ = known && system.f_type == fuse_file_system;
    needs_locks_ = (on_fuse_ && spans_hosts) || (known && system.f_type == NFS_SUPER_MAGIC);
    mappable_ = std::ranges::count(mappable_file_systems, static_cast<std::uint32_t>(system.f_type)) != 0;
    seekable_ = regular_ || lseek(descriptor_, 0, SEEK_CUR) >= 0;
    return {};
}

// Linux frees the descriptor whatever close() says, so it is not tried again.
FileError Storage::close() {
    const bool closed = descriptor_ < 0 || ::close(std::exchange(descriptor_, -1)) == 0 || errno == EINTR;
    const int number = closed ? flush_error_.exchange(0) : errno;
    if (number == 0) return {};
    return error_of_errno(number, "closing the file showed that earlier writes failed");
}

Moved Storage::read(std::int64_t offset, std::byte* to, std::int64_t bytes) const {
    return move_all(offset, bytes, "read", [&](std::int64_t done) {
        return seekable_ ? pread(descriptor_, to + done, bytes - done, offset + done)
                         : ::read(descriptor_, to + done, bytes - done);
    });
}

// A short write is followed by another, which either finishes or says why it cannot.
Moved Storage::write(std::int64_t offset, const std::byte* from, std::int64_t bytes) {
    return move_all(offset, bytes, "write", [&](std::int64_t done) {
        errno = EFBIG;
        const ssize_t put = !seekable_ ? ::write(descriptor_, from + done, bytes - done)
                            : offset + done < size_limit_
                                ? pwrite(descriptor_, from + done, bytes - done, offset + done)
                                : -1;
        if (put > 0) dirty_ = true;
        if (put == 0) errno = EIO;
        return put > 0 ? put : -1;
    });
}

// The last byte goes first, by write(2): unlike ftruncate(), that cannot shorten what another writer has
// extended.
bool Storage::try_mapped_write(BlockRuns runs, std::span<const std::byte> packed) {
    const Range span = span_of(runs);
    const std::int64_t blocks = blocks_in(runs);
    const bool written =
        mappable_ && blocks >= fewest_mapped_blocks && span.size() / blocks <= widest_mapped_spacing &&
        !write(span.end - 1, &packed.back(), 1).error && write_mapped(descriptor_, runs, packed.data());
    if (written) dirty_ = true;
    return written;
}

// The kernel would kill a process that writes at its limit, with SIGXFSZ.
void Storage::fetch_size_limit() {
    rlimit limit{};
    if (regular_ && getrlimit(RLIMIT_FSIZE, &limit) == 0)
        size_limit_ = static_cast<std::int64_t>(std::min<rlim_t>(limit.rlim_cur, INT64_MAX));
}

Moved Storage::size() const {
    if (!seekable_) return {};
    reconcile_with_other_hosts();
    // A seek need not ask the server.
    if (const auto bytes = needs_locks_ ? size_on_server() : std::nullopt) return {*bytes, {}};
    const off_t end = lseek(descriptor_, 0, SEEK_END);
    return end < 0 ? Moved{0, error_of_errno(errno, "cannot find the file's size")} : Moved{end, {}};
}

FileError Storage::resize(std::int64_t size, bool preallocate) {
    if (preallocate && size == 0) return {};
    fetch_size_limit();
    dirty_ = true;
    int number = size > size_limit_ && size > this->size().bytes ? EFBIG : EINTR;
    while (number == EINTR)
        number = preallocate                         ? posix_fallocate(descriptor_, 0, size)
                 : ftruncate(descriptor_, size) == 0 ? 0
                                                     : errno;
    if (number == 0) return {};
    return error_of_errno(
        number, fmt::format("cannot {} {} bytes", preallocate ? "allocate" : "set the file's size to", size));
}

// An NFS client does this by itself when it takes or gives up a lock. GlusterFS's holds back writes, and has
// a cache of the file's size beside the kernel's, until it is told to flush.
void Storage::reconcile() const {
    if (fdatasync(descriptor_) != 0 && errno != EINVAL) flush_error_ = errno;
    posix_fadvise(descriptor_, 0, 0, POSIX_FADV_DONTNEED);
    std::ignore = size_on_server();
}

std::optional<std::int64_t> Storage::size_on_server() const {
    struct statx facts {};
    if (statx(descriptor_, "", AT_EMPTY_PATH | AT_STATX_FORCE_SYNC, STATX_SIZE, &facts) != 0)
        return std::nullopt;
    return static_cast<std::int64_t>(facts.stx_size);
}

FileError Storage::sync() {
    if (on_fuse_) reconcile();
    if (const int number = flush_error_.exchange(0); number != 0)
        return error_of_errno(number, "flushing the file showed that earlier writes failed");
    if (!dirty_.exchange(false) || uninterrupted([&] { return fsync(descriptor_); }) == 0) return {};
    if (errno == EINVAL) return {};  // It is of a kind that has nothing to flush.
    return error_of_errno(errno, "flushing the file showed that earlier writes failed");
}

Storage::RangeLock::RangeLock(Storage& storage, Range range, Direction direction, bool wanted,
                              IfLocked if_locked)
    : storage_(storage),
      turn_(storage.locking_, std::defer_lock),
      range_(range),
      writes_(direction == Direction::write) {
    if (!wanted && !storage.needs_locks_) return;
    const bool waiting = if_locked == IfLocked::wait;
    if (waiting) turn_.lock();
    if (waiting || turn_.try_lock()) {
        if (set(waiting ? F_OFD_SETLKW : F_OFD_SETLK, direction == Direction::write ? F_WRLCK : F_RDLCK) ==
            0) {
            storage.reconcile_with_other_hosts();
            return;
        }
        if (waiting || (errno != EAGAIN && errno != EACCES)) {
            error_ = error_of_errno(
                errno, "cannot lock the file, as NFS, FUSE, atomic mode and romio_ds_write need");
            return;
        }
    }
    error_ = {Fault::system, EAGAIN, {}, true};
}

Storage::RangeLock::~RangeLock() {
    if (!turn_ || error_) return;
    if (writes_) storage_.reconcile_with_other_hosts();
    set(F_OFD_SETLK, F_UNLCK);
}

// These locks belong to the descriptor, so closing another for the same file does not drop them.
int Storage::RangeLock::set(int command, short type) const {
    struct flock request {};
    request.l_type = type;
    request.l_whence = SEEK_SET;
    request.l_start = range_.begin;
    request.l_len = range_.size();
    return uninterrupted([&] { return fcntl(storage_.descriptor_, command, &request); });
}

}  // namespace hawser::io
