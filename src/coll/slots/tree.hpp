// How the members of a team's shared slots are arranged, so that few cache lines travel far and none has
// many readers. Every member works out the same, from the localities that all wrote when they attached.
//
// A team of many members is divided into *groups* of about eight, and a member's *mates* are the others of
// its group. A reduction's groups are subtrees of the ReductionTree, which keeps its bits. Other calls have
// groups that share a cache. With ranks placed in order, the two are usually the same.
#pragma once

#include <memory>
#include <optional>

#include "coll/hierarchy.hpp"
#include "coll/slots/rounds.hpp"

namespace hawser::coll::slots {

// One member's place in the tree of one broadcast.
struct Branch {
    static constexpr int nobody = -1;

    int root = nobody;
    int parent = nobody;
    std::vector<int> children;
};

// A group shares out its dealings with the others: the list of all groups is cut into equal *sections*, and
// one of its first members, the *handler*, takes each. So any two groups are joined by one pair of handlers,
// and any two members by three steps, of which only the middle one leaves a group.
class Groups {
public:
    // Each way of grouping has exchange slots of its own, by its `number`.
    Groups(Level level, int own, const SlotMemory& memory, int number);

    const Level& level() const { return level_; }
    int own_group() const { return level_.domain_of(own_); }
    std::span<const int> own_members() const { return level_.members(own_group()); }
    int sections(int group) const;
    // The member of `group` that deals with `other`.
    int handler(int group, int other) const {
        return level_.members(group)[other * sections(group) / level_.count()];
    }
    void find_branch(int root, Branch& branch) const;

    std::vector<Partner> mates;
    // Of the groups in this member's section, if it has one, in order. Its own has none.
    std::vector<Partner> far_handlers;
    std::optional<int> own_place_in_section;

private:
    Level level_;
    int own_;
};

// One step of a large reduction: the sources' vectors are cut into slices, and each holder reduces one.
struct Tier {
    std::span<const int> holders() const { return std::span(sources).first(slices); }

    std::vector<int> sources;  // In the order of the reduction.
    int slices;
    int own;  // This member's place among the sources.
};

class Tree {
public:
    // Up to this size, a reduce goes up a tree, in which a member waits only for those below it.
    static constexpr std::size_t largest_whole_vector = 4 << 10;

    // Null for a few members that are all equally near.
    static std::unique_ptr<Tree> of(int members, int own, const SlotMemory& memory);
    Tree(std::span<const job::Locality> localities, int own, const SlotMemory& memory);

    // Whether there are groups. If not, only long_branch() may be asked for.
    bool grouped() const { return near_groups_.has_value(); }
    Groups& near_groups() { return *near_groups_; }
    Groups& subtrees() { return *subtrees_; }

    // For data that fits in a slot. It goes through the handlers of the near groups.
    const Branch& short_branch(int root);
    // For more data. It enters each package, NUMA domain and cache once.
    const Branch& long_branch(int root);

    // The first is this member's subtree. Each later one has the holders of the same slice in up to eight
    // neighbouring subtrees of the one before.
    std::span<const Tier> tiers() const { return tiers_; }
    // For a reduce of a whole vector: the members that have the values of the subtrees that meet at that
    // tier. One of them takes those up: the root if it is there, and otherwise the first.
    std::span<const int> contributors(std::size_t tier, int root);
    std::byte* partial_result() { return partial_result_.data(); }

private:
    static constexpr int widest_tier = 8;

    int own_;
    int members_;
    std::vector<Level> levels_;  // Caches, NUMA domains and packages.
    std::optional<Groups> near_groups_;
    std::optional<Groups> subtrees_;
    std::vector<Tier> tiers_;
    Branch short_branch_;
    Branch long_branch_;
    std::array<int, widest_tier> contributors_{};
    alignas(cache_line) std::array<std::byte, largest_whole_vector> partial_result_{};
};

}  // namespace hawser::coll::slots
