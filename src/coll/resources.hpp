// What the collectives of one engine share: the choice of algorithms, and memory to reuse.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "coll/choice.hpp"
#include "coll/scratch.hpp"
#include "group/peer.hpp"
#include "job/locality.hpp"

namespace hawser::p2p {
class Messenger;
}

namespace hawser::coll::rdma {
class RegionTable;
}

namespace hawser::host {
class Host;
}

namespace hawser::coll {

class Schedule;

// The shared slots that this process maps, for all teams together.
struct SlotUsage {
    int teams = 0;
    std::size_t bytes = 0;
    std::uint64_t created = 0;  // How many blocks this process has ever made.
};

class Resources {
public:
    // Fails if the `collectives` setting names something unknown.
    static Result<std::unique_ptr<Resources>> create(p2p::Messenger& messenger);
    Resources(p2p::Messenger& messenger, Choice choice);
    ~Resources();

    p2p::Messenger& messenger() const { return messenger_; }
    const Choice& choice() const { return choice_; }
    ScratchPool& scratch_pool() { return scratch_pool_; }
    SlotUsage& slot_usage() { return slot_usage_; }

    // Null where this process shares no memory with others.
    const host::Host* host() const { return host_; }
    void set_host(const host::Host* host) { host_ = host; }

    // Where this process runs. While that is unknown, the kernel is asked.
    job::Locality locality() {
        return locality_ == job::Locality{} ? locality_ = job::own_locality() : locality_;
    }
    void set_locality(job::Locality locality) { locality_ = locality; }

    // Each peer's host, by any numbering. Empty where all are on one.
    std::span<const int> host_of() const { return host_of_; }
    void set_hosts(std::span<const int> host_of) { host_of_ = host_of; }

    // Null where this process has no RDMA. `ranks` says which of its job's have, as all of them know.
    coll::rdma::RegionTable* regions() const { return regions_; }
    bool has_rdma(PeerId peer) const {
        return index_of(peer) < rdma_ranks_.size() && rdma_ranks_[index_of(peer)];
    }
    void set_regions(coll::rdma::RegionTable& regions, std::vector<bool> ranks) {
        regions_ = &regions;
        rdma_ranks_ = std::move(ranks);
    }

    // Lends an empty schedule.
    Schedule& take();
    void give_back(Schedule& schedule);

private:
    static constexpr std::size_t most_idle_schedules = 64;

    p2p::Messenger& messenger_;
    const Choice choice_;
    const host::Host* host_ = nullptr;
    job::Locality locality_;
    std::span<const int> host_of_;
    coll::rdma::RegionTable* regions_ = nullptr;
    std::vector<bool> rdma_ranks_;
    SlotUsage slot_usage_;
    ScratchPool scratch_pool_;
    std::vector<std::unique_ptr<Schedule>> idle_;
};

}  // namespace hawser::coll
