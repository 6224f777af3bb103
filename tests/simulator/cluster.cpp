#include "cluster.hpp"

#include <algorithm>

namespace hawser::simulator {

std::vector<int> hosts_of_ranks(const ClusterPlan& plan) {
    std::vector<int> host_of(plan.ranks);
    for (int rank = 0; rank < plan.ranks; ++rank) host_of[rank] = rank / plan.ranks_per_host;
    return host_of;
}

job::Placement placement_of(int rank, const job::RankLayout& layout) {
    job::Placement place{.rank = rank, .size = layout.ranks, .host_ranks = {}, .layout = layout};
    for (int other = 0; other < layout.ranks; ++other)
        if (layout.host_of(other) == layout.host_of(rank)) place.host_ranks.push_back(other);
    return place;
}

Cluster::Cluster(Timeline& timeline, Random& random, const ClusterPlan& plan)
    : fabric_(timeline, random, plan.planes) {
    const auto layout = job::RankLayout::of(hosts_of_ranks(plan));
    for (int rank = 0; rank < plan.ranks; ++rank)
        ranks_.emplace_back(fabric_, placement_of(rank, layout), plan.settings, plan.rdma);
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
