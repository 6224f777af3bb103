#include "host/shared_block.hpp"

#include <fmt/format.h>
#include <sys/sysinfo.h>

#include <atomic>

#include "host/shared_file.hpp"
#include "host/system_v.hpp"

namespace hawser::host {
namespace {

Result<Mapping> map_extent(int file, std::uint64_t offset, std::size_t bytes, std::size_t alignment) {
    Result<Mapping> reserved = Mapping::reserve(bytes, alignment);
    if (reserved && mmap(reserved->start(), bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, file,
                         static_cast<off_t>(offset)) == MAP_FAILED)
        return mapping_error("mapping shared memory");
    return reserved;
}

}  // namespace

Result<std::unique_ptr<SharedBlock>> SharedBlock::create(int file, std::size_t bytes, std::size_t alignment) {
    // The kernel would grant any length, and kill whoever touched too much of it.
    if (struct sysinfo host{}; sysinfo(&host) == 0 && bytes / host.mem_unit > host.totalram + host.totalswap)
        return Error{Fault::no_memory, fmt::format("{} bytes is more than this host has", bytes)};

    const Result<std::uint64_t> offset = LockedFile(file).allocate(bytes);
    if (offset) {
        auto block = attach(file, {BlockId::Kind::in_file, *offset}, bytes, alignment);
        if (!block) LockedFile(file).free(*offset, bytes);
        return block;
    }
    Result<SystemVMemory> memory = create_system_v(bytes, alignment);
    if (!memory) return Error{Fault::no_memory, offset.error().message + ", and " + memory.error().message};
    const BlockId id{BlockId::Kind::system_v, static_cast<std::uint64_t>(memory->id)};
    return std::make_unique<SharedBlock>(file, id, std::move(memory->mapping));
}

Result<std::unique_ptr<SharedBlock>> SharedBlock::attach(int file, BlockId id, std::size_t bytes,
                                                         std::size_t alignment) {
    Result<Mapping> mapping = id.kind == BlockId::Kind::in_file
                                  ? map_extent(file, id.key, bytes, alignment)
                                  : attach_system_v(static_cast<int>(id.key), bytes, alignment);
    if (!mapping) return mapping.error();
    return std::make_unique<SharedBlock>(file, id, std::move(*mapping));
}

// The kernel itself counts the users of System V memory. A forked child is not one of a block's users.
SharedBlock::~SharedBlock() {
    fork_guard_.reset();
    if (id_.kind != BlockId::Kind::in_file || users_ == 0 || getpid() != process_) return;
    auto& departures = *reinterpret_cast<std::atomic<std::size_t>*>(mapping_.start());
    if (++departures == users_) LockedFile(file_).free(id_.key, mapping_.bytes());
}

void SharedBlock::guard_against_fork(ForkGuard::ChildWrites writes) {
    if (id_.kind == BlockId::Kind::in_file) fork_guard_.emplace(mapping_, file_, id_.key, writes);
}

}  // namespace hawser::host
