// Which host each rank of a job is on. Launchers deal ranks out in regular patterns, so a few runs describe a
// job of any size.
#pragma once

#include <span>
#include <vector>

namespace hawser::job {

struct RankLayout {
    // From rank `first` on, `block` ranks at a time go to each of `hosts` hosts in turn.
    struct Run {
        int host_of(int rank) const { return first_host + (rank - first) / block % hosts; }

        int first = 0;
        int block = 1;
        int first_host = 0;
        int hosts = 1;
    };

    // `host_of` is by rank, and numbers the hosts from 0.
    static RankLayout of(std::span<const int> host_of);
    int host_of(int rank) const;

    int ranks = 1;
    int hosts = 1;
    std::vector<Run> runs = std::vector<Run>(1);
};

}  // namespace hawser::job
