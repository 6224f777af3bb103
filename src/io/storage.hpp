// One process's descriptor for a file. Everything here may block, so none of it runs under the engine's lock.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <mutex>
#include <optional>
#include <string>

#include "io/blocks.hpp"
#include "io/error.hpp"
#include "io/striping.hpp"

namespace hawser::io {

enum class Direction : bool { read, write };
// What an access does when someone else has locked its range. Giving up sets FileError::busy.
enum class IfLocked : bool { wait, give_up };

// A read falls short without error at the end of the file.
struct Moved {
    std::int64_t bytes = 0;
    FileError error;
};

class Storage {
public:
    Storage() = default;
    Storage(Storage&&) = delete;
    ~Storage() { close(); }

    // `flags` are those of open(2).
    FileError open(const std::string& path, int flags, int permissions);
    FileError close();
    // A device or a pipe is not, and has no size to go by.
    bool regular() const { return regular_; }
    Striping striping() const { return striping_of(descriptor_); }

    Moved read(std::int64_t offset, std::byte* to, std::int64_t bytes) const;
    // After fetch_size_limit(), which is once for each of the program's calls.
    Moved write(std::int64_t offset, const std::byte* from, std::int64_t bytes);
    void fetch_size_limit();
    // Writes ascending blocks through a mapping, if that is safe here and quicker than a system call for
    // each. Otherwise, or if it fails, it returns false and they must all be written in another way.
    bool try_mapped_write(BlockRuns runs, std::span<const std::byte> packed);

    Moved size() const;
    // Truncates or extends the file, or else only makes sure that the disk has room for that much.
    FileError resize(std::int64_t size, bool preallocate);
    FileError sync();

    // Keeps other processes and threads, if they lock too, out of a range of the file while it lives.
    // It locks if that is `wanted`, and always on NFS, and on FUSE between hosts.
    class RangeLock {
    public:
        RangeLock(Storage& storage, Range range, Direction direction, bool wanted, IfLocked if_locked);
        RangeLock(RangeLock&&) = delete;
        ~RangeLock();

        const FileError& error() const { return error_; }

    private:
        int set(int command, short type) const;

        const Storage& storage_;
        std::unique_lock<std::mutex> turn_;  // The kernel's lock does not tell our threads apart.
        Range range_;
        bool writes_;
        FileError error_;
    };

    bool spans_hosts = false;  // Whether ranks on other hosts have the file too. It is set before opening.

private:
    FileError open_once(const std::string& path, int flags, int permissions);
    // Sends what this host has written, and forgets what it has read.
    void reconcile() const;
    void reconcile_with_other_hosts() const {
        if (on_fuse_ && spans_hosts) reconcile();
    }
    std::optional<std::int64_t> size_on_server() const;

    int descriptor_ = -1;
    bool regular_ = false;
    // Without a lock, an NFS client reads from a stale cache, and writes back whole pages of it.
    bool needs_locks_ = false;
    bool on_fuse_ = false;
    bool mappable_ = false;
    bool seekable_ = true;
    std::atomic<bool> dirty_{false};
    mutable std::atomic<int> flush_error_{0};  // The kernel reports it only once.
    std::atomic<std::int64_t> size_limit_{INT64_MAX};
    std::mutex locking_;
};

}  // namespace hawser::io
