// One rank's layers, assembled. A process may hold many, as tests do.
#pragma once

#include <memory>

#include "base/services.hpp"
#include "coll/scheduler.hpp"
#include "group/peer.hpp"
#include "job/job.hpp"
#include "p2p/messenger.hpp"
#include "route/router.hpp"

namespace hawser {

class Engine {
public:
    // It starts with no transports: see add_transports().
    Engine(Settings settings, Lock& lock, const Clock& clock, WaitSet wait_set, job::Job& job);

    // Makes the scheduler, and starts listening to the launcher.
    Result<> open();

    job::Job& job() { return job_; }
    Services& services() { return services_; }
    Progress& progress() { return services_.progress; }
    PeerTable& peers() { return peers_; }  // This job's ranks are its first ids, in order.
    route::Router& router() { return router_; }
    p2p::Messenger& messenger() { return messenger_; }
    coll::Scheduler& scheduler() { return *scheduler_; }

    bool on_this_host(PeerId peer) const;

private:
    void hear_launcher();
    void give_up(const Error& error);

    job::Job& job_;
    Services services_;
    PeerTable peers_;
    route::Router router_;
    p2p::Messenger messenger_;
    std::unique_ptr<coll::Scheduler> scheduler_;
};

}  // namespace hawser
