// How the members of a team are spread over hosts. Every member works out the same.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "coll/choice.hpp"
#include "group/team.hpp"

namespace hawser::coll {

// A team's ranks in sets that each lie on one host, numbered in the order of their lowest ranks.
class Islands {
public:
    // `island_of` is by rank, and is numbered so already.
    explicit Islands(std::vector<int> island_of);

    int count() const { return static_cast<int>(firsts_.size()); }
    int of(int rank) const { return island_of_[rank]; }
    // The lowest rank of each.
    std::span<const int> firsts() const { return firsts_; }

    // Every rank, island by island and ascending within each. An island's are from its start() on.
    std::span<const int> ranks() const { return ranks_; }
    int start(int island) const { return starts_[island]; }
    std::span<const int> members(int island) const {
        return ranks().subspan(start(island), start(island + 1) - start(island));
    }
    // Among the members of its island.
    int place(int rank) const;

private:
    std::vector<int> island_of_;
    std::vector<int> firsts_;
    std::vector<int> starts_;
    std::vector<int> ranks_;
};

// Each is missing where it would save nothing: with one island, or with one rank in each.
struct Hosts {
    // `host_of` is by peer. A team with a member beyond it gets neither.
    Hosts(const Team& team, std::span<const int> host_of);

    std::optional<Islands> whole;  // All of the ranks on a host.
    std::optional<Islands> runs;   // Consecutive ranks on a host, for what must keep rank order.
    Spread spread = Spread::one_host;
};

}  // namespace hawser::coll
