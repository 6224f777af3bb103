// How the members of a team are spread over the machine, as a tree. Every member works out the same.
#pragma once

#include <span>
#include <vector>

#include "coll/choice.hpp"
#include "coll/rank_series.hpp"
#include "group/team.hpp"
#include "job/rank_layout.hpp"

namespace hawser::coll {

// One level divides its members into domains, such as hosts, which are numbered in the order of their lowest
// members. The innermost level's members are the team's ranks, and each other's are the domains below it.
class Level {
public:
    // `domain_of` is by member, and is numbered so already.
    explicit Level(std::vector<int> domain_of);

    // `block` consecutive members go to each of `count` domains in turn, and either every domain has one turn
    // or every block has one member. Such a level keeps no lists unless they are asked for.
    Level(int members, int block, int count) : members_(members), block_(block), count_(count) {}

    int count() const { return count_; }
    int domain_of(int member) const { return block_ != 0 ? member / block_ % count_ : domain_of_[member]; }
    // Among the members of its domain.
    int place(int member) const;
    // The lowest member of each domain, and a domain's members, ascending.
    RankSeries leaders() const { return block_ != 0 ? RankSeries(0, block_, count_) : firsts(); }
    RankSeries series_of(int domain) const;

    // The same two as lists.
    std::span<const int> firsts() const { return lists().firsts; }
    std::span<const int> members(int domain) const {
        return sorted().subspan(start(domain), start(domain + 1) - start(domain));
    }
    // Every member, domain by domain. A domain's are from its start() on.
    std::span<const int> sorted() const { return lists().sorted; }
    int start(int domain) const { return lists().starts[domain]; }

private:
    struct Lists {
        std::vector<int> firsts;
        std::vector<int> starts;
        std::vector<int> sorted;
    };

    const Lists& lists() const { return lists_.starts.empty() ? make_lists() : lists_; }
    [[gnu::noinline]] const Lists& make_lists() const;

    int members_;
    int block_ = 0;  // 0 where `domain_of_` says it.
    int count_;
    std::vector<int> domain_of_;
    mutable Lists lists_;
};

using Levels = std::span<const Level>;  // From the innermost outwards.

// Each of `locations` says by peer which domain of one level it is in, from the innermost outwards. A level
// is left out where it would save nothing: with one domain, or with one member in each. If `ordered`, only
// consecutive members share a domain.
std::vector<Level> levels_of(std::vector<std::size_t> peers, std::span<const std::span<const int>> locations,
                             bool ordered);

// The hosts of the group's first `members`, by member. Empty if one of them is of another job.
std::vector<int> hosts_of_members(const Group& group, int members, const job::RankLayout& layout);
// The one level of those hosts, as levels_of() gives it.
std::vector<Level> level_of_hosts(std::span<const int> hosts, bool ordered);

struct Hierarchy {
    // A team with a member of another job gets no levels. The levels within a host are slots/tree.hpp's.
    Hierarchy(const Team& team, const job::RankLayout& layout);

    std::vector<Level> levels;
    // Here only consecutive members share a domain, for what must keep rank order.
    std::vector<Level> ordered_levels;
    Spread spread = Spread::one_host;
};

}  // namespace hawser::coll
