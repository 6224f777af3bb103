#include "coll/algorithms/elements.hpp"

#include <cstdlib>

namespace hawser::coll {

std::byte* Elements::scratch(std::int64_t count) const {
    if (count == 0) return nullptr;
    if (type_.dense() && type_.true_lower_bound() == 0) [[likely]]
        return steps_.scratch(count * type_.size());

    // A user's function may assign whole structures, with the padding on either side of their data.
    constexpr std::int64_t most_padding = 4096;
    const std::int64_t padding =
        std::clamp<std::int64_t>(std::abs(type_.extent()) - type_.true_extent(), 0, most_padding);
    const std::int64_t reach = (count - 1) * type_.extent();
    const std::int64_t low = type_.true_lower_bound() + std::min<std::int64_t>(reach, 0) - padding;
    const std::size_t span = static_cast<std::size_t>(std::abs(reach)) + type_.true_extent() + 2 * padding;
    // It is the vector's address that must be aligned, wherever its data starts.
    const std::size_t skew = static_cast<std::uint64_t>(low) % scratch_alignment;
    return datatype::displaced(steps_.scratch(skew + span) + skew, -low);
}

void Partial::absorb(int source, Range range) {
    if (!store_) store_ = elements_.scratch(count_);
    std::byte* out = elements_.at(*store_, range.first);
    const std::byte* mine = elements_.at(current_, range.first);
    const bool theirs_first = source < steps_.rank();

    // While the store is unused they can go straight there, unless that would cost us our input.
    std::byte* theirs = out;
    if (current_ == *store_ || (theirs_first && !steps_.schedule().reduction().kernel())) {
        if (!incoming_) incoming_ = elements_.scratch(range.count);
        theirs = *incoming_;
    }
    steps_.receive(source, elements_.buffer(theirs, {0, range.count}));
    steps_.wait();
    steps_.schedule().add_reduce(theirs_first ? theirs : mine, theirs_first ? mine : theirs, out,
                                 range.count);
    current_ = *store_;
}

}  // namespace hawser::coll
