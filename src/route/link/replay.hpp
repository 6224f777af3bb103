// Sequenced frames, kept from when they are written until the peer has acknowledged them.
// A frame's sequence number is its position in the stream of their bytes.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <span>
#include <vector>

namespace hawser::route::link {

// The memory that all of a process's logs draw on.
class BlockPool {
public:
    using Block = std::vector<std::byte>;

    bool exhausted() const;
    Block take(std::size_t least_bytes);
    void give(Block block);

private:
    std::array<std::vector<Block>, 2> shelves_;  // Small and large.
    std::size_t taken_bytes_ = 0;
};

class ReplayLog {
public:
    explicit ReplayLog(BlockPool& pool) : pool_(pool) {}

    // Room for one frame, or null while too much is unacknowledged. An empty log always has room.
    std::byte* reserve(std::size_t bytes);
    void commit(std::size_t bytes) {
        pages_.back().used += bytes;
        end_ += bytes;
    }

    bool settled() const { return acknowledged_ == end_; }
    std::uint64_t sent() const { return sent_; }
    std::size_t unsent_bytes() const { return end_ - sent_; }
    std::size_t unacknowledged_bytes() const { return end_ - acknowledged_; }

    // The next run of whole frames, which then counts as sent. It stays in place until trim().
    std::span<const std::byte> take_unsent();
    // Starts an epoch: whatever the peer is not known to have is sent again.
    void rewind() { sent_ = acknowledged_; }

    // False if the peer claims more than was ever written.
    [[nodiscard]] bool acknowledge(std::uint64_t position);
    void trim();
    void discard();

private:
    struct Page {
        BlockPool::Block block;
        std::uint64_t start;
        std::size_t used;
    };

    BlockPool& pool_;
    std::deque<Page> pages_;
    std::uint64_t acknowledged_ = 0;
    std::uint64_t sent_ = 0;
    std::uint64_t end_ = 0;
};

}  // namespace hawser::route::link
