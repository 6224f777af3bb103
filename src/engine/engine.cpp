#include "engine/engine.hpp"

#include "coll/rdma/region.hpp"
#include "comm/agreement.hpp"
#include "comm/job_shutdown.hpp"
#include "engine/network_access.hpp"
#include "io/worker_pool.hpp"
#include "rma/window_table.hpp"
#include "route/links.hpp"

namespace hawser {

Engine::Engine(Settings settings, Lock& lock, const Clock& clock, WaitSet wait_set, job::Job& job)
    : job_(job),
      services_(std::move(settings), lock, clock, std::move(wait_set),
                FunctionRef<void(const Notice&)>::to<&job::Job::notify>(job)),
      peers_({job.placement().job_id, job.placement().rank}, job.placement().size),
      router_(services_, FunctionRef<void(const Error&)>::to<&Engine::give_up>(*this)),
      messenger_(services_, router_, peers_) {
    services_.progress.set_crowded(std::ssize(job.placement().host_ranks) > job.placement().usable_cores);
}

Engine::~Engine() {
    helper_.reset();
    if (windows_) windows_->deregister_all();
}

rma::WindowTable& Engine::windows() {
    if (!windows_)
        windows_ = std::make_unique<rma::WindowTable>(services_.progress, router_, job_, host_.get(), rdma_);
    return *windows_;
}

io::WorkerPool& Engine::file_workers() {
    if (!file_workers_) file_workers_ = std::make_unique<io::WorkerPool>(services_);
    return *file_workers_;
}

Result<> Engine::open() {
    Result<std::unique_ptr<coll::Resources>> collective_resources = coll::Resources::create(messenger_);
    if (!collective_resources) return collective_resources.error();
    collective_resources_ = std::move(*collective_resources);
    if (job_.placement().layout.hosts > 1) collective_resources_->set_layout(job_.placement().layout);
    collective_resources_->set_locality(job_.placement().described_locality);
    agreements_ = std::make_unique<comm::Agreements>(messenger_, peers_);
    job_shutdown_ = std::make_unique<comm::JobShutdown>(*collective_resources_, job_.placement().size,
                                                        job_.placement().rank);
    return launcher_rpcs_.listen();
}

void Engine::set_host(std::unique_ptr<host::Host> host) {
    host_ = std::move(host);
    collective_resources_->set_host(host_.get());
}

void Engine::add_networks(std::string name, std::vector<transport::Network*> networks) {
    auto links = std::make_unique<route::Links>(services_, std::move(name), std::move(networks),
                                                FunctionRef<std::string(PeerId)>::to<&Engine::host_of>(*this),
                                                peers_.job_size());
    links_ = links.get();
    router_.add(std::move(links));
}

void Engine::offer_rdma_to_collectives(transport::Network* network) {
    regions_ = std::make_unique<coll::rdma::RegionTable>(router_, network);
    collective_resources_->set_regions(*regions_, peers_.job_size());
}

NetworkAccess& Engine::networks() {
    if (networks_) return *networks_;
    auto access = std::make_unique<NetworkAccess>(*this);
    networks_ = access.get();
    attach(std::move(access));
    return *networks_;
}

comm::RemoteDirectory& Engine::remote_directory() { return networks(); }

Result<> Engine::start_helper() {
    if (helper_) return {};
    progress().keep_time();  // Its count of polls tells the helper whether the program is in MPI.
    auto helper = Helper::start(services_);
    if (!helper) return helper.error();
    helper_ = std::move(*helper);
    return {};
}

std::string Engine::host_of(PeerId peer) const {
    const std::string name = networks_ ? networks_->host_of(peer) : "";
    return name.empty() ? "its host" : name;
}

bool Engine::on_this_host(PeerId peer) const {
    const std::vector<int>& ranks = job_.placement().host_ranks;
    return std::binary_search(ranks.begin(), ranks.end(), static_cast<int>(peer));
}

std::uint64_t Engine::moves() {
    std::uint64_t moves = progress().events() + messenger_.waits().moves();
    if (links_)  // A network's handlers also run outside polls.
        for (const job::Rail& rail : links_->rails()) moves += rail.bytes_received;
    return moves;
}

bool Engine::at_rest() const {
    return services_.progress.at_rest() && messenger_.settled() && (!links_ || links_->at_rest());
}

void Engine::hear_launcher() {
    job::News news = job_.collect_news();
    for (job::Answer& answer : news.answers) launcher_rpcs_.hear(std::move(answer));
    for (const job::Death& death : news.deaths)
        if (const auto peer = peers_.find({death.job, death.rank}))
            router_.fail(*peer, death.absent ? "it has exited without starting MPI" : "it has died");
    for (job::PeerCard& card : news.cards) networks().on_card(std::move(card));
    std::ignore = launcher_rpcs_.listen();  // It can only drop a descriptor here.
    if (on_question_ && !news.questions.empty()) on_question_(news.questions.back());
}

void Engine::give_up(const Error& error) { job_.abort(1, "cannot go on: " + error.message); }

}  // namespace hawser
