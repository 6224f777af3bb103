#include "cluster.hpp"

#include <algorithm>

namespace hawser::simulator {

Cluster::Cluster(Timeline& timeline, Random& random, const ClusterPlan& plan)
    : fabric_(timeline, random, plan.planes) {
    job::Placement place{.size = plan.ranks, .host_of = {}, .host_names = {}};
    for (int rank = 0; rank < plan.ranks; ++rank) {
        const int host = rank / plan.ranks_per_host;
        place.host_of.push_back(host);
        if (host == std::ssize(place.host_names)) place.host_names.push_back(fmt::format("node{}", host));
    }
    for (place.rank = 0; place.rank < plan.ranks; ++place.rank) {
        place.host_ranks.clear();
        for (int rank = 0; rank < plan.ranks; ++rank)
            if (place.host_of[rank] == place.host_of[place.rank]) place.host_ranks.push_back(rank);
        ranks_.emplace_back(fabric_, place, plan.settings, plan.rdma);
    }
}

// What is due refers to the ranks, and they ask for more events as they go.
Cluster::~Cluster() {
    ranks_.clear();
    timeline().clear();
}

bool Cluster::finalise(Duration longest) {
    for (Rank& rank : ranks_) rank.finalise();
    const auto all_exited = [this] {
        return std::all_of(ranks_.begin(), ranks_.end(), [](const Rank& rank) { return rank.exited(); });
    };
    return timeline().run_until(all_exited, longest);
}

std::uint64_t Cluster::total(Counter counter) {
    std::uint64_t sum = 0;
    for (Rank& rank : ranks_) sum += rank.engine().services().counters[counter];
    return sum;
}

}  // namespace hawser::simulator
