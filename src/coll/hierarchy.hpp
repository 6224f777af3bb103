// How the members of a team are spread over the machine, as a tree. Every member works out the same.
#pragma once

#include <span>
#include <vector>

#include "coll/choice.hpp"
#include "group/team.hpp"

namespace hawser::coll {

// One level divides its members into domains, such as hosts, which are numbered in the order of their lowest
// members. The innermost level's members are the team's ranks, and each other's are the domains below it.
class Level {
public:
    // `domain_of` is by member, and is numbered so already.
    explicit Level(std::vector<int> domain_of);

    int count() const { return static_cast<int>(firsts_.size()); }
    int domain_of(int member) const { return domain_of_[member]; }
    // The lowest member of each.
    std::span<const int> firsts() const { return firsts_; }

    // Every member, domain by domain and ascending within each. A domain's are from its start() on.
    std::span<const int> sorted() const { return sorted_; }
    int start(int domain) const { return starts_[domain]; }
    std::span<const int> members(int domain) const {
        return sorted().subspan(start(domain), start(domain + 1) - start(domain));
    }
    // Among the members of its domain.
    int place(int member) const;

private:
    std::vector<int> domain_of_;
    std::vector<int> firsts_;
    std::vector<int> starts_;
    std::vector<int> sorted_;
};

using Levels = std::span<const Level>;  // From the innermost outwards.

// Each of `locations` says by peer which domain of one level it is in, from the innermost outwards. A level
// is left out where it would save nothing: with one domain, or with one member in each. If `ordered`, only
// consecutive members share a domain.
std::vector<Level> levels_of(std::vector<std::size_t> peers, std::span<const std::span<const int>> locations,
                             bool ordered);

struct Hierarchy {
    // `host_of` is by peer. A team with a member beyond it gets no levels. The levels within a host are
    // slots/tree.hpp's.
    Hierarchy(const Team& team, std::span<const int> host_of);

    std::vector<Level> levels;
    // Here only consecutive members share a domain, for what must keep rank order.
    std::vector<Level> ordered_levels;
    Spread spread = Spread::one_host;
};

}  // namespace hawser::coll
