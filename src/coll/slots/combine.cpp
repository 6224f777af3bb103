// Reduces operands where they lie, in the members' slots.

#include "coll/reduction_tree.hpp"
#include "coll/slots/rounds.hpp"

namespace hawser::coll::slots {
namespace {

// Partial results of this size stay in the first-level cache.
constexpr std::size_t partial_bytes = 1024;
constexpr std::size_t most_partials = 2 * std::bit_width(unsigned{most_paired_members});

struct Combination {
    // The value of `width` leaves from `leaf`, which is an operand itself or is written to `out`.
    // `out` is written last, so it may be one of the operands.
    const std::byte* value(int leaf, int width, std::byte* out, std::byte* spare) const {
        const int first = tree.first_rank(leaf);
        if (width == 1 && !tree.paired(first)) return operands[first] + offset;
        const std::byte* left =
            width == 1 ? operands[first] + offset : value(leaf, width / 2, spare, spare + partial_bytes);
        const std::byte* right =
            width == 1 ? operands[first + 1] + offset
                       : value(leaf + width / 2, width / 2, spare + partial_bytes, spare + 2 * partial_bytes);
        kernel(left, right, out, count);
        return out;
    }

    ReductionTree tree;
    const std::byte* const* operands;
    datatype::Kernel kernel;
    std::size_t offset;
    std::size_t count;
};

// Elements are few sizes, all powers of two, which keeps divisions off the path.
std::size_t elements_in(std::size_t bytes, std::size_t element_bytes) {
    return bytes >> std::countr_zero(element_bytes);
}

}  // namespace

void combine(const Chunks& chunks, int members, datatype::Kernel kernel, std::size_t element_bytes,
             std::byte* result, std::size_t bytes) {
    if (members == 1) return copy_bytes(result, chunks[0], result == chunks[0] ? 0 : bytes);
    if (members == 2) return kernel(chunks[0], chunks[1], result, elements_in(bytes, element_bytes));

    alignas(cache_line) std::array<std::byte, most_partials * partial_bytes> partials;
    const ReductionTree tree(members);
    for (std::size_t offset = 0; offset < bytes; offset += partial_bytes) {
        const std::size_t count = elements_in(std::min(partial_bytes, bytes - offset), element_bytes);
        Combination{tree, chunks.data(), kernel, offset, count}.value(0, tree.leaves(), result + offset,
                                                                      partials.data());
    }
}

}  // namespace hawser::coll::slots
