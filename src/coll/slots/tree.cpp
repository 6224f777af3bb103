#include "coll/slots/tree.hpp"

#include <map>
#include <numeric>

#include "coll/reduction_tree.hpp"

namespace hawser::coll::slots {
namespace {

// Gives equal keys equal numbers, in the order in which they first occur.
template <typename Key>
std::vector<int> numbered(const std::vector<Key>& keys) {
    std::map<Key, int> numbers;
    std::vector<int> result;
    result.reserve(keys.size());
    for (const Key& key : keys) result.push_back(numbers.try_emplace(key, numbers.size()).first->second);
    return result;
}

std::vector<Level> levels_of_host(std::span<const job::Locality> localities) {
    std::vector<job::Locality> keys(localities.begin(), localities.end());
    const std::vector<int> caches = numbered(keys);
    for (job::Locality& key : keys) key.cache = job::Locality::unknown;
    const std::vector<int> numa_domains = numbered(keys);
    for (job::Locality& key : keys) key.numa = job::Locality::unknown;
    const std::vector<int> packages = numbered(keys);
    std::vector<std::size_t> members(localities.size());
    std::iota(members.begin(), members.end(), 0);
    return levels_of(std::move(members), std::array<std::span<const int>, 3>{caches, numa_domains, packages},
                     false);
}

// A cache with many members is divided evenly, and one with too few joins the next.
Level groups_by_locality(std::span<const job::Locality> localities, int width) {
    std::map<job::Locality, std::vector<int>> caches;
    for (int member = 0; member < std::ssize(localities); ++member)
        caches[localities[member]].push_back(member);
    std::vector<int> group_of(localities.size());
    int group = 0;
    int taken = 0;
    for (const auto& [locality, members] : caches) {
        const std::size_t pieces = std::max<std::size_t>(1, members.size() / width);
        for (std::size_t piece = 0; piece < pieces; ++piece) {
            for (std::size_t index = piece * members.size() / pieces;
                 index < (piece + 1) * members.size() / pieces; ++index, ++taken)
                group_of[members[index]] = group;
            if (2 * taken < width) continue;
            ++group;
            taken = 0;
        }
    }
    return Level(numbered(group_of));
}

Level groups_by_subtree(int members, int width) {
    const ReductionTree tree(members);
    std::vector<int> group_of(members);
    for (int member = 0; member < members; ++member) group_of[member] = tree.leaf_of(member) / width;
    return Level(std::move(group_of));
}

}  // namespace

Groups::Groups(Level level, int own, const SlotMemory& memory, int number)
    : level_(std::move(level)), own_(own) {
    const AreaLayout& layout = memory.layout();
    const auto slot = [&](int owner, int index) {
        return memory.area_of(owner)->part_at<Slot>(layout.exchanges_at) +
               std::ptrdiff_t{number} * layout.exchange_slots + index;
    };
    for (const int mate : own_members())
        if (mate != own)
            mates.push_back({mate, slot(own, level_.place(mate)), slot(mate, level_.place(own))});
    for (int group = 0; group < level_.count(); ++group) {
        if (handler(own_group(), group) != own) continue;
        const int far = handler(group, own_group());
        if (group == own_group())
            own_place_in_section = far_handlers.size();
        else
            far_handlers.push_back(
                {far, slot(own, layout.most_mates + group), slot(far, layout.most_mates + own_group())});
    }
}

// A power of two, so that a section of subtrees is a subtree too.
int Groups::sections(int group) const {
    return std::min(static_cast<int>(std::bit_floor(level_.members(group).size())), level_.count());
}

void Groups::find_branch(int root, Branch& branch) const {
    const int source = level_.domain_of(root);
    const int first = source == own_group() ? root : handler(own_group(), source);  // To have the data here.
    branch.parent = own_ != first ? first : own_ == root ? Branch::nobody : handler(source, own_group());
    branch.children.clear();
    if (own_ == first)
        for (const Partner& mate : mates) branch.children.push_back(mate.member);
    if (source == own_group())
        for (const Partner& far : far_handlers) branch.children.push_back(far.member);
}

std::unique_ptr<Tree> Tree::of(int members, int own, const SlotMemory& memory) {
    std::vector<job::Locality> localities(members);
    for (int member = 0; member < members; ++member) localities[member] = memory.area_of(member)->locality;
    auto tree = std::make_unique<Tree>(localities, own, memory);
    if (!tree->grouped() && tree->levels_.empty()) tree.reset();
    return tree;
}

Tree::Tree(std::span<const job::Locality> localities, int own, const SlotMemory& memory)
    : own_(own), members_(static_cast<int>(localities.size())), levels_(levels_of_host(localities)) {
    // So that no stage allocates.
    short_branch_.children.reserve(members_);
    long_branch_.children.reserve(members_);
    const int width = memory.layout().group_width;
    if (width == 0) return;
    near_groups_.emplace(groups_by_locality(localities, width), own, memory, 0);
    subtrees_.emplace(groups_by_subtree(members_, width), own, memory, 1);

    const Level& level = subtrees_->level();
    const std::span<const int> subtree = subtrees_->own_members();
    const int place = level.place(own);
    tiers_.push_back({{subtree.begin(), subtree.end()}, width, place});
    for (int stride = 1; stride < level.count(); stride *= widest_tier) {
        const int radix = std::min(widest_tier, level.count() / stride);
        Tier& tier = tiers_.emplace_back(Tier{{}, radix, subtrees_->own_group() / stride % radix});
        for (int digit = 0; digit < radix; ++digit)
            tier.sources.push_back(
                level.members(subtrees_->own_group() + (digit - tier.own) * stride)[place % width]);
    }
}

const Branch& Tree::short_branch(int root) {
    if (std::exchange(short_branch_.root, root) != root) near_groups_->find_branch(root, short_branch_);
    return short_branch_;
}

// The root leads each domain that it is in, and every other domain is led by its lowest member.
const Branch& Tree::long_branch(int root) {
    Branch& branch = long_branch_;
    if (std::exchange(branch.root, root) == root) return branch;
    branch.parent = Branch::nobody;
    branch.children.clear();
    // The numbers of the domains that hold this member and the root, which are the members of the next level.
    int own = own_;
    int roots = root;
    for (std::size_t depth = 0;; ++depth) {
        const auto leader_of = [&](int domain) {
            if (domain == roots) return root;
            for (std::size_t below = depth; below-- > 0;) domain = levels_[below].firsts()[domain];
            return domain;
        };
        const Level* level = depth < levels_.size() ? &levels_[depth] : nullptr;
        const auto beside = [&](int domain) {
            return !level || level->domain_of(domain) == level->domain_of(own);
        };
        const int leader = beside(roots) ? roots : level->firsts()[level->domain_of(own)];
        if (leader != own) {
            branch.parent = leader_of(leader);
            return branch;
        }
        const int domains = depth == 0 ? members_ : levels_[depth - 1].count();
        for (int domain = 0; domain < domains; ++domain)
            if (domain != own && beside(domain)) branch.children.push_back(leader_of(domain));
        if (!level) return branch;
        own = level->domain_of(own);
        roots = level->domain_of(roots);
    }
}

std::span<const int> Tree::contributors(std::size_t tier, int root) {
    if (tier == 0) return tiers_.front().sources;
    const Level& level = subtrees_->level();
    int stride = 1;
    for (std::size_t below = 1; below < tier; ++below) stride *= widest_tier;
    const int radix = tiers_[tier].slices;
    const int first = subtrees_->own_group() / stride / radix * radix;
    for (int digit = 0; digit < radix; ++digit)
        contributors_[digit] = level.domain_of(root) / stride == first + digit
                                   ? root
                                   : level.firsts()[static_cast<std::size_t>(first + digit) * stride];
    return std::span(contributors_).first(radix);
}

}  // namespace hawser::coll::slots
