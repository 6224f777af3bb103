#include "job/rank_layout.hpp"

#include <algorithm>
#include <cstdint>

namespace hawser::job {

RankLayout RankLayout::of(std::span<const int> host_of) {
    RankLayout layout{static_cast<int>(host_of.size()), std::ranges::max(host_of) + 1, {}};
    for (int rank = 0; rank < layout.ranks;) {
        Run run{rank, 1, host_of[rank], layout.hosts};
        while (rank + run.block < layout.ranks && host_of[rank + run.block] == run.first_host) ++run.block;
        const auto follow = [&] {
            while (rank < layout.ranks && host_of[rank] == run.host_of(rank)) ++rank;
        };
        follow();
        // The turn may start again before the last host.
        if (rank < layout.ranks && rank - run.first < std::int64_t{run.block} * run.hosts) {
            run.hosts = (rank - run.first + run.block - 1) / run.block;
            follow();
        }
        layout.runs.push_back(run);
    }
    return layout;
}

int RankLayout::host_of(int rank) const {
    return std::prev(std::ranges::upper_bound(runs, rank, {}, &Run::first))->host_of(rank);
}

}  // namespace hawser::job
