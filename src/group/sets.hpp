// Groups made from other groups. Members keep the order of the first operand, then of the second.
#pragma once

#include <span>

#include "group/group.hpp"

namespace hawser {

// From most alike to least.
enum class Likeness { same_order, same_members, different };

Likeness compare(const Group& first, const Group& second);

Ref<const Group> union_of(const Group& first, const Group& second);
Ref<const Group> intersection_of(const Group& first, const Group& second);
Ref<const Group> difference_of(const Group& first, const Group& second);

// The members at `ranks`, which are distinct and in range, in that order.
Ref<const Group> selection_of(const Group& group, std::span<const int> ranks);

}  // namespace hawser
