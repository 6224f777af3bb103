// The device memory that a queue keeps: other processes' allocations, and its own scratch. Mapping or
// allocating either takes far longer than a copy.
#include <algorithm>
#include <bit>

#include "memory/cuda/stream_queue.hpp"
#include "memory/staging_block.hpp"

namespace hawser::memory::cuda {
namespace {

// A mapping keeps its allocation's memory taken, even once its owner has freed it.
constexpr std::size_t most_idle_mapped_bytes = std::size_t{1} << 30;
constexpr std::size_t most_idle_scratch_bytes = 256 << 20;
constexpr std::size_t most_idle_kept = 256;

// It only counts its users. The queue gives the memory back.
Lease lease_on(Pointer start) { return {std::make_shared<int>(), reinterpret_cast<std::byte*>(start)}; }

}  // namespace

void StreamQueue::drop_idle(std::list<Kept>& kept, Status (*release)(Pointer),
                            FunctionRef<bool(const Kept&)> unwanted) {
    kept.remove_if([&](const Kept& each) {
        if (!each.idle() || !unwanted(each)) return false;
        if (each.lease) release(pointer_to(each.lease.get()));
        return true;
    });
}

void StreamQueue::trim(std::list<Kept>& kept, Status (*release)(Pointer), std::size_t most_bytes) {
    std::size_t bytes = 0;
    std::size_t number = 0;
    drop_idle(kept, release, [&](const Kept& each) {
        return (bytes += each.bytes) > most_bytes || ++number > most_idle_kept;
    });
}

// An id is never used again. An older allocation at the same address has been freed, and must be closed
// first. A refusal is kept too, so that it is not asked for with every message.
Lease StreamQueue::map(std::uint64_t owner, const Export& exported) {
    const std::lock_guard hold(mutex_);
    const auto found = std::ranges::find_if(
        mappings_, [&](const Kept& each) { return each.owner == owner && each.id == exported.id; });
    if (found != mappings_.end()) {
        mappings_.splice(mappings_.begin(), mappings_, found);
        return found->lease;
    }
    const Current current(calls_, context_);
    drop_idle(mappings_, calls_.close_handle, [&](const Kept& each) {
        return each.owner == owner && each.start < exported.start + exported.bytes &&
               exported.start < each.start + each.bytes;
    });
    trim(mappings_, calls_.close_handle, most_idle_mapped_bytes);
    Pointer start = 0;
    if (calls_.open_handle(&start, std::bit_cast<IpcHandle>(exported.handle), ipc_lazy_peer_access) ==
        Status::success)
        count(Counter::gpu_ipc_opens);
    else
        start = 0;
    mappings_.push_front({lease_on(start), exported.bytes, owner, exported.id, exported.start});
    return mappings_.front().lease;
}

// Where the device is full, managed memory serves, which the driver pages.
Lease StreamQueue::take_scratch(std::size_t bytes) {
    const std::lock_guard hold(mutex_);
    const auto found = std::ranges::find_if(scratch_, [&](const Kept& each) {
        return each.idle() && each.bytes >= bytes && each.bytes / 2 <= bytes;
    });
    if (found != scratch_.end()) {
        scratch_.splice(scratch_.begin(), scratch_, found);
        return found->lease;
    }
    const Current current(calls_, context_);
    trim(scratch_, calls_.free, most_idle_scratch_bytes);
    Pointer start = 0;
    if (calls_.allocate(&start, bytes) != Status::success &&
        calls_.allocate_managed(&start, bytes, attach_global) != Status::success)
        throw std::bad_alloc();
    scratch_.push_front({lease_on(start), bytes});
    return scratch_.front().lease;
}

}  // namespace hawser::memory::cuda
