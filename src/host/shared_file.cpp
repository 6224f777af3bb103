#include "host/shared_file.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <new>

#include "base/mapping.hpp"
#include "base/resource_limits.hpp"
#include "job/shared_memory_mutex.hpp"

namespace hawser::host {
namespace {

constexpr std::size_t table_bytes = largest_page;

struct flock record_lock(short type, std::uint64_t offset, std::uint64_t bytes) {
    return {type, SEEK_SET, static_cast<off_t>(offset), static_cast<off_t>(bytes), 0};
}

// Record locks belong to processes, so they keep apart ranks that share one open file. Returns an errno.
int lock_table(int file, short type) {
    const struct flock lock = record_lock(type, 0, table_bytes);
    while (fcntl(file, F_SETLKW, &lock) != 0)
        if (errno != EINTR) return errno;
    return 0;
}

Error table_error(int number) {
    errno = number;
    return system_error("locking shared memory");
}

Error over_file_size_limit() {
    return {Fault::no_memory, fmt::format("`ulimit -f` is {} KiB", file_size_limit() >> 10)};
}

}  // namespace

LockedFile::LockedFile(int file)
    : threads_(job::shared_memory_mutex), file_(file), lock_error_(lock_table(file, F_WRLCK)) {}

LockedFile::~LockedFile() {
    // The other ranks would wait for ever, and a lock that is dropped whole needs no memory.
    while (lock_error_ == 0 && lock_table(file_, F_UNLCK) == ENOMEM) usleep(1000);
}

Result<std::uint64_t> LockedFile::note() const {
    if (lock_error_ != 0) return table_error(lock_error_);
    const off_t position = lseek(file_, 0, SEEK_CUR);
    if (position < 0) return system_error("reading shared memory");
    return static_cast<std::uint64_t>(position);
}

Result<> LockedFile::set_note(std::uint64_t note) const {
    if (lseek(file_, static_cast<off_t>(note), SEEK_SET) < 0) return system_error("writing shared memory");
    return {};
}

// On file, the table's first entry holds the number of the others as its offset.
Result<LockedFile::Table> LockedFile::read_table() const {
    if (lock_error_ != 0) return table_error(lock_error_);
    if (file_size_limit() < table_bytes) return over_file_size_limit();
    FreeExtent head{};
    if (pread(file_, &head, sizeof head, 0) < 0) return system_error("reading shared memory");
    Table table(std::min<std::size_t>(head.offset, table_bytes / sizeof head - 1));
    if (!table.empty() && pread(file_, table.data(), table.size() * sizeof head, sizeof head) < 0)
        return system_error("reading shared memory");
    return table;
}

Result<> LockedFile::write_table(Table& table) const {
    // Forgetting the smallest hole of a full table wastes some offsets, but no memory.
    if (table.size() == table_bytes / sizeof(FreeExtent))
        table.erase(std::min_element(table.begin(), table.end(), [](FreeExtent one, FreeExtent other) {
            return one.inherited != other.inherited ? other.inherited != 0 : one.bytes < other.bytes;
        }));
    table.insert(table.begin(), {table.size(), 0, false});
    if (pwrite(file_, table.data(), table.size() * sizeof(FreeExtent), 0) < 0)
        return system_error("writing shared memory");
    return {};
}

Result<std::uint64_t> LockedFile::end() const {
    struct stat status {};
    if (fstat(file_, &status) != 0) return system_error("measuring shared memory");
    return std::max<std::uint64_t>(status.st_size, table_bytes);
}

// Makes holes of the extents that no forked child maps any longer, and joins neighbouring holes.
void LockedFile::reclaim(Table& table) const {
    std::size_t kept = 0;
    for (FreeExtent extent : table) {
        struct flock child = record_lock(F_WRLCK, extent.offset, extent.bytes);
        if (extent.inherited && fcntl(file_, F_GETLK, &child) == 0 && child.l_type == F_UNLCK)
            extent.inherited = fallocate(file_, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE,
                                         static_cast<off_t>(extent.offset), extent.bytes) != 0;
        FreeExtent* last = kept != 0 ? &table[kept - 1] : nullptr;
        if (last && last->end() == extent.offset && !last->inherited && !extent.inherited)
            last->bytes += extent.bytes;
        else
            table[kept++] = extent;
    }
    table.resize(kept);
}

Result<std::uint64_t> LockedFile::allocate(std::size_t bytes) {
    Result<Table> table = read_table();
    if (!table) return table.error();
    reclaim(*table);
    const auto hole = std::find_if(table->begin(), table->end(), [&](FreeExtent extent) {
        return !extent.inherited && extent.bytes >= bytes;
    });
    if (hole == table->end()) {
        Result<std::uint64_t> offset = end();
        if (!offset) return offset;
        if (*offset + bytes > file_size_limit()) return over_file_size_limit();
        if (ftruncate(file_, static_cast<off_t>(*offset + bytes)) != 0)
            return system_error("sizing shared memory");
        return offset;
    }
    const std::uint64_t offset = hole->offset;
    hole->offset += bytes;
    hole->bytes -= bytes;
    if (hole->bytes == 0) table->erase(hole);
    if (Result<> written = write_table(*table); !written) return written.error();
    return offset;
}

void LockedFile::free(std::uint64_t offset, std::size_t bytes) noexcept try {
    Result<Table> table = read_table();
    const Result<std::uint64_t> file_end = end();
    // Until it has been looked at, any extent may be a child's.
    Table freed = table ? std::move(*table) : Table();
    freed.insert(
        std::ranges::partition_point(freed, [&](FreeExtent extent) { return extent.offset < offset; }),
        {offset, bytes, true});
    reclaim(freed);
    if (!table || !file_end) return;
    const FreeExtent last = freed.back();
    const bool shrinks = !last.inherited && last.end() == *file_end;
    if (shrinks) freed.pop_back();
    if (write_table(freed) && shrinks) std::ignore = ftruncate(file_, static_cast<off_t>(last.offset));
} catch (const std::bad_alloc&) {
    // Destructors call this.
}

}  // namespace hawser::host
