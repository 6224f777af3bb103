// What the collectives of one engine share: the choice of algorithms, and memory to reuse.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "coll/choice.hpp"
#include "coll/scratch.hpp"
#include "group/peer.hpp"
#include "job/locality.hpp"
#include "job/rank_layout.hpp"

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

    // Null where all of the job's ranks are on one host.
    const job::RankLayout* layout() const { return layout_; }
    void set_layout(const job::RankLayout& layout) { layout_ = &layout; }

    // Null where none of the job's hosts has RDMA, as all of its ranks know.
    coll::rdma::RegionTable* regions() const { return regions_; }
    bool may_have_rdma(PeerId peer) const { return index_of(peer) < rdma_peers_; }
    void set_regions(coll::rdma::RegionTable& regions, std::size_t job_size) {
        regions_ = &regions;
        rdma_peers_ = job_size;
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
    const job::RankLayout* layout_ = nullptr;
    coll::rdma::RegionTable* regions_ = nullptr;
    std::size_t rdma_peers_ = 0;
    SlotUsage slot_usage_;
    ScratchPool scratch_pool_;
    std::vector<std::unique_ptr<Schedule>> idle_;
};

}  // namespace hawser::coll
