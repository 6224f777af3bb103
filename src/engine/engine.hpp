// One rank's layers, assembled. A process may hold many, as tests do.
#pragma once

#include <memory>

#include "base/services.hpp"
#include "coll/resources.hpp"
#include "comm/remote_directory.hpp"
#include "engine/helper.hpp"
#include "group/peer.hpp"
#include "host/host.hpp"
#include "job/job.hpp"
#include "p2p/messenger.hpp"
#include "route/router.hpp"
#include "spawn/launcher_rpcs.hpp"
#include "transport/network.hpp"

namespace hawser {

class NetworkAccess;
namespace route {
class Links;
}
namespace comm {
class Agreements;
class JobShutdown;
}  // namespace comm
namespace io {
class WorkerPool;
}
namespace rma {
class WindowTable;
}

class Engine {
public:
    // Something that serves the engine, and is destroyed before the rest of it.
    class Attachment {
    public:
        virtual ~Attachment() = default;
    };

    // It starts with no transports: see add_transports().
    Engine(Settings settings, Lock& lock, const Clock& clock, WaitSet wait_set, job::Job& job);
    ~Engine();

    // Makes what collectives share, and starts listening to the launcher.
    Result<> open();
    void set_host(std::unique_ptr<host::Host> host);
    // Adds a transport that fails over between these networks, which must outlive every poll.
    void add_networks(std::string name, std::vector<transport::Network*> networks);
    // Lets windows use the network's RDMA.
    void set_rdma(transport::Network& network) { rdma_ = &network; }
    // Every rank of the job calls this, or none. Those that have no network decline what the others offer.
    void offer_rdma_to_collectives(transport::Network* network);
    void attach(std::unique_ptr<Attachment> attachment) { attachments_.push_back(std::move(attachment)); }

    // From then on a thread keeps the engine going while the program is outside MPI.
    Result<> start_helper();
    Helper& helper() { return *helper_; }

    job::Job& job() { return job_; }
    Services& services() { return services_; }
    Progress& progress() { return services_.progress; }
    PeerTable& peers() { return peers_; }                   // This job's ranks are its first ids, in order.
    const host::Host* host() const { return host_.get(); }  // Null where no memory is shared.
    route::Router& router() { return router_; }
    p2p::Messenger& messenger() { return messenger_; }
    coll::Resources& collective_resources() { return *collective_resources_; }
    rma::WindowTable& windows();     // Made on first use.
    io::WorkerPool& file_workers();  // Made on first use.
    comm::Agreements& agreements() { return *agreements_; }
    comm::JobShutdown& job_shutdown() { return *job_shutdown_; }

    spawn::LauncherRpcs& launcher_rpcs() { return launcher_rpcs_; }
    // Both are the same object, which is made when it is first wanted.
    NetworkAccess& networks();
    comm::RemoteDirectory& remote_directory();
    // Null until there are networks.
    route::Links* links() { return links_; }

    void on_question(FunctionRef<void(const job::Question&)> listener) { on_question_ = listener; }
    // Grows whenever anything happens in the engine.
    std::uint64_t moves();
    // For a task to ask: whether all that was sent has arrived, and nothing is left to do.
    bool at_rest() const;

    bool on_this_host(PeerId peer) const;
    void give_up(const Error& error);
    void hear_launcher();

private:
    std::string host_of(PeerId peer) const;

    job::Job& job_;
    Services services_;
    PeerTable peers_;
    std::unique_ptr<host::Host> host_;
    route::Router router_;
    p2p::Messenger messenger_;
    std::unique_ptr<coll::rdma::RegionTable> regions_;
    std::unique_ptr<coll::Resources> collective_resources_;
    std::unique_ptr<rma::WindowTable> windows_;
    std::unique_ptr<io::WorkerPool> file_workers_;
    std::unique_ptr<comm::Agreements> agreements_;
    std::unique_ptr<comm::JobShutdown> job_shutdown_;
    spawn::LauncherRpcs launcher_rpcs_{services_.progress, job_,
                                       FunctionRef<void()>::to<&Engine::hear_launcher>(*this)};
    FunctionRef<void(const job::Question&)> on_question_;
    NetworkAccess* networks_ = nullptr;  // One of the attachments.
    transport::Network* rdma_ = nullptr;
    route::Links* links_ = nullptr;  // One of the router's transports.
    std::vector<std::unique_ptr<Attachment>> attachments_;
    std::unique_ptr<Helper> helper_;  // Last, so that it stops first.
};

}  // namespace hawser
