#include "group/sets.hpp"

namespace hawser {
namespace {

enum class Keep : bool { outsiders, insiders };

void append(std::vector<PeerId>& members, const Group& source, Keep keep, const Group& other) {
    for (int rank = 0; rank < source.size(); ++rank)
        if (other.rank_of(source[rank]).has_value() == (keep == Keep::insiders))
            members.push_back(source[rank]);
}

Ref<const Group> filtered(const Group& source, Keep keep, const Group& other) {
    std::vector<PeerId> members;
    append(members, source, keep, other);
    return make_ref<Group>(std::move(members));
}

}  // namespace

Likeness compare(const Group& first, const Group& second) {
    if (&first == &second) return Likeness::same_order;
    if (first.size() != second.size()) return Likeness::different;
    Likeness likeness = Likeness::same_order;
    for (int rank = 0; rank < first.size(); ++rank) {
        if (first[rank] == second[rank]) continue;
        if (!second.rank_of(first[rank])) return Likeness::different;
        likeness = Likeness::same_members;
    }
    return likeness;
}

Ref<const Group> union_of(const Group& first, const Group& second) {
    std::vector<PeerId> members(first.size());
    for (int rank = 0; rank < first.size(); ++rank) members[rank] = first[rank];
    append(members, second, Keep::outsiders, first);
    return make_ref<Group>(std::move(members));
}

Ref<const Group> intersection_of(const Group& first, const Group& second) {
    return filtered(first, Keep::insiders, second);
}

Ref<const Group> difference_of(const Group& first, const Group& second) {
    return filtered(first, Keep::outsiders, second);
}

Ref<const Group> selection_of(const Group& group, std::span<const int> ranks) {
    std::vector<PeerId> members;
    members.reserve(ranks.size());
    for (const int rank : ranks) members.push_back(group[rank]);
    return make_ref<Group>(std::move(members));
}

}  // namespace hawser
