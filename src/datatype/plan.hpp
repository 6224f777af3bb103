// Where a type's bytes lie, in the order that they are packed. What they mean is not kept.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "base/ref.hpp"

namespace hawser::datatype {

struct Sequence;

// `count` items, `stride` apart. Each item is a plain block of bytes, or else laid out as `inner`.
struct Run {
    static Run block(std::int64_t displacement, std::int64_t bytes) {
        return {displacement, 1, 0, bytes, {}};
    }

    bool is_block() const { return count == 1 && !inner; }
    std::int64_t bytes() const { return count * item_bytes; }

    // The displacement is that of the first packed byte, so no sum along the way leaves the type's bounds.
    std::int64_t displacement = 0;
    std::int64_t count = 1;
    std::int64_t stride = 0;  // Means nothing for a single item.
    std::int64_t item_bytes = 0;
    Ref<const Sequence> inner;
};

// Runs that follow no pattern. Types that are built on one another share these.
struct Sequence : Counted {
    std::size_t size() const { return starts.size() - 1; }
    std::int64_t entry_bytes(std::size_t index) const { return starts[index + 1] - starts[index]; }
    // The entry that holds this packed offset.
    std::size_t entry_at(std::size_t offset) const {
        return std::upper_bound(starts.begin(), starts.end(), static_cast<std::int64_t>(offset)) -
               starts.begin() - 1;
    }
    Run entry(std::size_t index) const {
        return runs.empty() ? Run::block(block_displacements[index], entry_bytes(index)) : runs[index];
    }

    std::vector<std::int64_t> starts;  // Each entry's packed offset, and then the total.
    // One of these two holds the entries: the first, which is denser, when all are plain blocks.
    std::vector<std::int64_t> block_displacements;
    std::vector<Run> runs;
    std::int64_t common_block_bytes = 0;  // Zero unless all are blocks of one length.
};

// `count` copies of `run`, `stride` apart. The caller has checked that the result's bounds fit.
Run repeated(const Run& run, std::int64_t count, std::int64_t stride);

// Endless copies of `run`: the result's count is still that of one copy.
Run tiled(const Run& run, std::int64_t stride);

// Puts runs one after another, merging what it can.
class RunJoiner {
public:
    void append(const Run& run);
    Run finish() const;

private:
    void append_whole(const Run& run);

    std::vector<Run> runs_;
};

}  // namespace hawser::datatype
