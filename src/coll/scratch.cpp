#include "coll/scratch.hpp"

#include <algorithm>
#include <bit>

namespace hawser::coll {
namespace {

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
        return taken;
    }
    void* memory = ::operator new (size, std::align_val_t{scratch_alignment});
    return {{static_cast<std::byte*>(memory), Free{}}, size};
}

void ScratchPool::give_back(Block block) {
    if (block.bytes > most_idle_bytes) return;
    idle_bytes_ += block.bytes;
    idle_.push_back(std::move(block));
    while (idle_.size() > most_idle_blocks || idle_bytes_ > most_idle_bytes) {
        idle_bytes_ -= idle_.front().bytes;
        idle_.erase(idle_.begin());
    }
}

}  // namespace hawser::coll
