// A whole job in one process.
#pragma once

#include <deque>

#include "rank.hpp"

namespace hawser::simulator {

struct ClusterPlan {
    int ranks = 2;
    int ranks_per_host = 1;  // As the engines are told. Every rank has modules of its own all the same.
    std::vector<Plane> planes{{}, {}};
    Settings settings{};
    rdma::Hardware* rdma = nullptr;  // Gives each rank verbs modules too.
};

std::vector<int> hosts_of_ranks(const ClusterPlan& plan);
job::Placement placement_of(int rank, const job::RankLayout& layout);

class Cluster {
public:
    Cluster(Timeline& timeline, Random& random, const ClusterPlan& plan);
    ~Cluster();

    int size() const { return static_cast<int>(ranks_.size()); }
    Rank& operator[](int rank) { return ranks_[rank]; }
    Timeline& timeline() { return fabric_.timeline(); }
    Fabric& fabric() { return fabric_; }

    // False if some rank has not exited within `longest`.
    [[nodiscard]] bool finalise(Duration longest);
    std::uint64_t total(Counter counter);

private:
    Fabric fabric_;
    std::deque<Rank> ranks_;
};

}  // namespace hawser::simulator
