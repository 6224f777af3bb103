// The part of a window that one operation touches, and how its type map travels to the target.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "base/function_ref.hpp"
#include "datatype/builder.hpp"

namespace hawser::rma {

// Offsets from a window's base: the first byte, and one past the last.
struct Bounds {
    bool within(std::int64_t bytes) const { return low >= 0 && high <= bytes; }

    datatype::Wide low;
    datatype::Wide high;
};

// A Buffer whose base is still an offset. In a dynamic window, offsets are addresses.
struct Section {
    datatype::Buffer in(const std::byte* base, datatype::MemoryKind memory) const {
        return {datatype::displaced(base, offset), bytes, layout, layout != nullptr, memory};
    }
    // `bytes` is not 0.
    Bounds bounds() const {
        return layout ? bounds_with_gaps() : Bounds{offset, datatype::Wide{offset} + bytes};
    }
    // For one with a layout: whether `accepts` holds for each contiguous block of its bytes from `first` on.
    bool all_blocks(std::size_t first, FunctionRef<bool(const Bounds&)> accepts) const;

    std::int64_t offset;
    std::size_t bytes;
    const datatype::Datatype* layout;

private:
    Bounds bounds_with_gaps() const;
};

// Where a type's bytes lie, in a form as small as its plan. What they mean is left out.
std::vector<std::int64_t> describe_layout(const datatype::Datatype& type);

// A type of plain bytes that lie in the same places. Null if the description makes no sense.
[[gnu::noinline]] datatype::TypeRef rebuild_layout(std::span<const std::int64_t> description);

}  // namespace hawser::rma
