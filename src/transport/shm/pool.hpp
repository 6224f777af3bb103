// Lends out a sender's pool. Payloads are packed into a block, which is free when all are read.
#pragma once

#include <array>
#include <optional>

#include "base/copy.hpp"
#include "transport/shm/layout.hpp"

namespace hawser::transport::shm {

class Pool {
public:
    explicit Pool(std::byte* start) : start_(start) {}

    std::byte* at(std::uint16_t line) const { return start_ + line * cache_line; }

    // The first line of room for at most a block of bytes, unless every block is lent.
    std::optional<std::uint16_t> lend(std::size_t bytes) {
        const std::size_t lines = (bytes + cache_line - 1) / cache_line;
        if (used_ + lines > block_lines && !open_block()) return std::nullopt;
        ++loans_[block_];
        return static_cast<std::uint16_t>(block_ * block_lines + std::exchange(used_, used_ + lines));
    }

    // Another payload like the last is likely, and its lines can be on their way meanwhile.
    void prepare(std::size_t bytes) const {
        if (bytes + used_ * cache_line <= pool_block_bytes)
            start_claiming(at(block_ * block_lines + used_), bytes);
    }

    void take_back(std::uint16_t line) { --loans_[line / block_lines]; }

private:
    static constexpr std::size_t block_lines = pool_block_bytes / cache_line;

    // A block's first use costs page faults, so each lap takes in only one more, unless all are lent.
    bool open_block() {
        for (std::size_t step = 1; step <= in_rotation_; ++step) {
            const std::size_t block = (block_ + step) % in_rotation_;
            if (loans_[block] != 0) continue;
            if (block <= block_ && in_rotation_ < pool_blocks) ++in_rotation_;
            return open(block);
        }
        return in_rotation_ < pool_blocks && open(in_rotation_++);
    }
    bool open(std::size_t block) {
        block_ = block;
        used_ = 0;
        return true;
    }

    std::byte* start_;
    std::size_t block_ = 0;
    std::size_t in_rotation_ = 2;
    std::size_t used_ = 0;
    std::array<std::uint16_t, pool_blocks> loans_{};
};

}  // namespace hawser::transport::shm
