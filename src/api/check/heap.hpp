// What glibc's malloc has recorded about an address. Its records are only read.
#pragma once

#include <cstdint>
#include <optional>

namespace hawser::api::checking {

class Heap {
public:
    struct Block {
        std::uintptr_t start;
        std::uint64_t bytes;  // What the program may use, which malloc has rounded up.
        bool freed;
    };

    Heap();

    // Nothing unless the records prove it: under another allocator, in the heap of a thread other than the
    // first, and in the middle of a block that has a mapping of its own.
    std::optional<Block> block_at(std::uintptr_t address) const;

private:
    std::optional<Block> search_main_heap(std::uintptr_t address) const;

    std::uintptr_t first_chunk_ = 0;  // Zero under another allocator.
    // malloc marks the blocks in its caches with a random word. It is kept inverted, so that no copy of it
    // is ever taken for the mark.
    std::uintptr_t inverted_mark_ = 0;
};

}  // namespace hawser::api::checking
