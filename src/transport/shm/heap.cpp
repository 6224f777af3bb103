#include "transport/shm/heap.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <cstring>

#include "transport/shm/shared_file.hpp"

namespace hawser::transport::shm {
namespace {

constexpr std::size_t first_stretch_bytes = 1 << 20;
constexpr std::size_t largest_block = std::size_t{1} << 50;  // So that sums cannot overflow.
// Smaller blocks keep their pages, which the next block would only have to fault in again.
constexpr std::size_t smallest_given_back = 8 << 20;

std::byte* aligned(std::byte* address, std::size_t alignment) {
    return reinterpret_cast<std::byte*>(rounded_up(reinterpret_cast<std::uintptr_t>(address), alignment));
}

}  // namespace

std::byte* Heap::allocate(std::size_t bytes, std::size_t alignment, int file, HeapTable& table) {
    if (std::max(bytes, alignment) > largest_block) return nullptr;
    bytes = rounded_up(std::max<std::size_t>(bytes, 1), cache_line);
    const std::size_t needed = bytes + std::max(alignment, cache_line) - cache_line;
    const auto best_fit = [&] { return gaps_by_size_.lower_bound({needed, nullptr}); };
    if (best_fit() == gaps_by_size_.end() && !grow(needed, file, table)) return nullptr;

    const auto [gap_bytes, gap] = *best_fit();
    std::byte* const start = aligned(gap, alignment);
    live_.emplace(start, bytes);
    remove_gap(gaps_.find(gap));
    add_gap(gap, start - gap);
    add_gap(start + bytes, gap + gap_bytes - (start + bytes));
    return start;
}

bool Heap::free(std::byte* start) {
    const auto block = live_.extract(start);
    if (!block) return false;
    std::byte* end = start + block.mapped();
    if (block.mapped() >= smallest_given_back) {
        std::byte* const first_page = aligned(start, page_bytes());
        madvise(first_page, (end - first_page) / page_bytes() * page_bytes(), MADV_REMOVE);
    }
    if (const auto next = gaps_.find(end); next != gaps_.end()) {
        end += next->second;
        remove_gap(next);
    }
    const auto after = gaps_.lower_bound(start);
    const auto before = after == gaps_.begin() ? gaps_.end() : std::prev(after);
    if (before != gaps_.end() && before->first + before->second == start) {
        start = before->first;
        remove_gap(before);
    }
    add_gap(start, end - start);
    return true;
}

// Each stretch at least doubles the heap, so a short table is enough.
bool Heap::grow(std::size_t least_bytes, int file, HeapTable& table) {
    const std::size_t count = table.count.load(std::memory_order_relaxed);  // Only this process writes it.
    if (count == table.stretches.size()) return false;
    std::size_t bytes = first_stretch_bytes;
    for (const Stretch& stretch : stretches_) bytes += stretch.bytes;
    // The last line is never used, so that no gap runs on into a neighbouring stretch.
    bytes = std::max(bytes, rounded_up(least_bytes + cache_line, page_bytes()));
    const Result<std::int64_t> offset = claim_stretch(file, bytes);
    if (!offset) return false;
    void* const start = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, file, *offset);
    if (start == MAP_FAILED) return false;
    madvise(start, bytes, MADV_HUGEPAGE);
    stretches_.push_back({static_cast<std::byte*>(start), bytes});
    add_gap(stretches_.back().start, bytes - cache_line);
    table.stretches[count] = {reinterpret_cast<RemoteAddress>(start), bytes, *offset};
    table.count.store(count + 1, std::memory_order_release);  // Pairs with stretch_with().
    return true;
}

void Heap::add_gap(std::byte* start, std::size_t bytes) {
    if (bytes == 0) return;
    gaps_.emplace(start, bytes);
    gaps_by_size_.emplace(bytes, start);
}

void Heap::remove_gap(Blocks::iterator gap) {
    gaps_by_size_.erase({gap->second, gap->first});
    gaps_.erase(gap);
}

void Heap::copy_for_child() {
    for (Stretch& stretch : stretches_) {
        void* const copy = mmap(nullptr, stretch.bytes, PROT_READ | PROT_WRITE,
                                MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
        if (copy == MAP_FAILED) continue;
        stretch.copy = copy;
        const auto end = live_.lower_bound(stretch.start + stretch.bytes);
        for (auto block = live_.lower_bound(stretch.start); block != end; ++block)
            std::memcpy(static_cast<std::byte*>(copy) + (block->first - stretch.start), block->first,
                        block->second);
    }
}

void Heap::drop_copies() {
    for (Stretch& stretch : stretches_)
        if (stretch.copy) munmap(std::exchange(stretch.copy, nullptr), stretch.bytes);
}

// Where there was no memory for a copy, a fault in the child is better than its writing to the parent.
void Heap::adopt_copies() {
    for (const Stretch& stretch : stretches_)
        if (!stretch.copy || mremap(stretch.copy, stretch.bytes, stretch.bytes, MREMAP_MAYMOVE | MREMAP_FIXED,
                                    stretch.start) == MAP_FAILED)
            mprotect(stretch.start, stretch.bytes, PROT_READ);
    stretches_.clear();
}

std::optional<std::size_t> stretch_with(const HeapTable& table, RemoteAddress address, std::size_t bytes) {
    // Pairs with the release in Heap::grow().
    for (std::size_t place = table.count.load(std::memory_order_acquire); place-- != 0;) {
        const HeapTable::Stretch& stretch = table.stretches[place];
        const std::uint64_t offset = address - stretch.address;
        if (offset < stretch.bytes && bytes <= stretch.bytes - offset) return place;
    }
    return std::nullopt;
}

std::byte* HeapView::find(RemoteAddress address, std::size_t bytes) {
    const auto place = stretch_with(table_, address, bytes);
    if (!place) return nullptr;
    const HeapTable::Stretch& stretch = table_.stretches[*place];
    auto mapped = mappings_.find(*place);
    if (mapped == mappings_.end()) {
        Result<Mapping> mapping = Mapping::of(file_, stretch.offset, stretch.bytes);
        if (!mapping) return nullptr;
        mapped = mappings_.emplace(*place, std::move(*mapping)).first;
    }
    return mapped->second.start() + (address - stretch.address);
}

}  // namespace hawser::transport::shm
