#include "coll/scratch.hpp"

#include <algorithm>
#include <bit>
#include <cstdlib>

namespace hawser::coll {
namespace {

constexpr std::size_t largest_kept_unasked = 128 << 10;

// Four sizes to each doubling, so that calls of nearly the same size share blocks.
std::size_t block_size(std::size_t bytes) {
    const std::size_t grain = std::max<std::size_t>(std::bit_floor(bytes) / 4, 4096);
    return std::max(bytes, (bytes + grain - 1) & ~(grain - 1));
}

}  // namespace

ScratchPool::Block ScratchPool::take(std::size_t bytes) {
    const std::size_t size = block_size(bytes);
    for (auto block = idle_.end(); block != idle_.begin();) {
        if ((--block)->bytes != size) continue;
        Block taken = std::move(*block);
        idle_.erase(block);
        idle_bytes_ -= size;
        taken.while_idle = {};
        return taken;
    }
    if (size < huge_page) return {std::make_unique_for_overwrite<Line[]>(size / sizeof(Line)), {}, size, {}};
    Result<Mapping> mapping = Mapping::anonymous(size, huge_pages_ ? huge_page : page_bytes());
    if (!mapping) throw std::bad_alloc();
    if (huge_pages_) madvise(mapping->start(), size, MADV_HUGEPAGE);
    return {nullptr, std::move(*mapping), size, {}};
}

void ScratchPool::give_back(Block block) {
    if (block.bytes > most_idle_bytes) return;
    // Asking is a system call, and all the small blocks together take little.
    if (block.bytes > largest_kept_unasked) {
        std::optional<AddressSpaceGrant> grant = AddressSpaceGrant::request(block.bytes);
        if (!grant) return;
        block.while_idle = std::move(*grant);
    }
    idle_bytes_ += block.bytes;
    idle_.push_back(std::move(block));
    while (idle_.size() > most_idle_blocks || idle_bytes_ > most_idle_bytes) {
        idle_bytes_ -= idle_.front().bytes;
        idle_.erase(idle_.begin());
    }
}

std::byte* Scratch::take_with_gaps(const datatype::Datatype& type, std::int64_t count) {
    // A user's function may assign whole structures, with the padding on either side of their data.
    constexpr std::int64_t most_padding = 4096;
    const std::int64_t padding =
        std::clamp<std::int64_t>(std::abs(type.extent()) - type.true_extent(), 0, most_padding);
    const std::int64_t reach = (count - 1) * type.extent();
    const std::int64_t low = type.true_lower_bound() + std::min<std::int64_t>(reach, 0) - padding;
    const std::size_t span = static_cast<std::size_t>(std::abs(reach)) + type.true_extent() + 2 * padding;
    // It is the vector's address that must be aligned, wherever its data starts.
    const std::size_t skew = static_cast<std::uint64_t>(low) % scratch_alignment;
    return datatype::displaced(take(skew + span) + skew, -low);
}

}  // namespace hawser::coll
