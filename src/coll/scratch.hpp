// Memory that a collective needs only while it runs.
#pragma once

#include <array>
#include <cstddef>
#include <memory>
#include <vector>

#include "base/mapping.hpp"
#include "base/resource_limits.hpp"
#include "datatype/datatype.hpp"

namespace hawser::coll {

inline constexpr std::size_t scratch_alignment = 64;

// Keeps the blocks that were used last, since mapping and faulting one can cost more than its call.
class ScratchPool {
public:
    struct alignas(scratch_alignment) Line : std::array<std::byte, scratch_alignment> {};
    struct Block {
        std::byte* start() const { return small ? reinterpret_cast<std::byte*>(small.get()) : large.start(); }

        std::unique_ptr<Line[]> small;
        Mapping large;  // Apart from the program's heap, which neither keeps it nor inherits its huge pages.
        std::size_t bytes;
        AddressSpaceGrant while_idle;
    };

    explicit ScratchPool(bool huge_pages) : huge_pages_(huge_pages) { idle_.reserve(most_idle_blocks + 1); }

    Block take(std::size_t bytes);
    void give_back(Block block);

private:
    static constexpr std::size_t most_idle_blocks = 64;
    static constexpr std::size_t most_idle_bytes = std::size_t{16} << 20;

    bool huge_pages_;
    std::vector<Block> idle_;  // Oldest first.
    std::size_t idle_bytes_ = 0;
};

// What one schedule has taken.
class Scratch {
public:
    explicit Scratch(ScratchPool& pool) : pool_(pool) {}

    std::byte* take(std::size_t bytes) {
        if (bytes > own_.size() - used_) return blocks_.emplace_back(pool_.take(bytes)).start();
        std::byte* taken = own_.data() + used_;
        used_ += rounded_up(bytes, scratch_alignment);
        return taken;
    }

    // Room for so many in the datatype's own layout, which is what a user's function expects.
    std::byte* take_elements(const datatype::Datatype& type, std::int64_t count) {
        if (count == 0) return nullptr;
        if (type.dense() && type.true_lower_bound() == 0) [[likely]]
            return take(count * type.size());
        return take_with_gaps(type, count);
    }

    // From now on all that it hands out is in blocks of the pool, which another can take over.
    void use_blocks_only() { used_ = own_.size(); }
    void take_over(Scratch& other) {
        blocks_.insert(blocks_.end(), std::move_iterator(other.blocks_.begin()),
                       std::move_iterator(other.blocks_.end()));
        other.blocks_.clear();
    }

    void clear() {
        used_ = 0;
        for (ScratchPool::Block& block : blocks_) pool_.give_back(std::move(block));
        blocks_.clear();
    }

private:
    std::byte* take_with_gaps(const datatype::Datatype& type, std::int64_t count);

    alignas(scratch_alignment) std::array<std::byte, 512> own_;
    std::size_t used_ = 0;
    ScratchPool& pool_;
    std::vector<ScratchPool::Block> blocks_;
};

}  // namespace hawser::coll
