#include "coll/algorithms/elements.hpp"

namespace hawser::coll {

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
