#include "engine/engine.hpp"

#include <algorithm>

#include "comm/agreement.hpp"
#include "comm/parting.hpp"
#include "rma/switchboard.hpp"
#include "route/links.hpp"

namespace hawser {

Engine::Engine(Settings settings, Lock& lock, const Clock& clock, WaitSet wait_set, job::Job& job)
    : job_(job),
      services_(std::move(settings), lock, clock, std::move(wait_set),
                FunctionRef<void(const Notice&)>::to<&job::Job::notify>(job)),
      peers_({job.placement().job_id, job.placement().rank}, job.placement().size),
      router_(services_, peers_, FunctionRef<void(const Error&)>::to<&Engine::give_up>(*this)),
      messenger_(services_, router_, peers_) {
    services_.progress.set_crowded(std::ssize(job.placement().host_ranks) > job.placement().usable_cores);
}

Engine::~Engine() = default;

rma::Switchboard& Engine::windows() {
    if (!windows_) windows_ = std::make_unique<rma::Switchboard>(*scheduler_, job_);
    return *windows_;
}

Result<> Engine::open() {
    Result<std::unique_ptr<coll::Scheduler>> scheduler = coll::Scheduler::create(messenger_);
    if (!scheduler) return scheduler.error();
    scheduler_ = std::move(*scheduler);
    if (job_.placement().host_names.size() > 1) scheduler_->set_hosts(job_.placement().host_of);
    agreements_ = std::make_unique<comm::Agreements>(messenger_, peers_);
    parting_ = std::make_unique<comm::Parting>(*scheduler_, job_.placement().size, job_.placement().rank);
    if (job_.descriptor() < 0) return {};
    return progress().wait_set().watch(job_.descriptor(),
                                       FunctionRef<void()>::to<&Engine::hear_launcher>(*this));
}

Result<> Engine::add_networks(std::string name, std::vector<transport::Network*> networks) {
    return router_.add(
        std::make_unique<route::Links>(services_, std::move(name), std::move(networks),
                                       FunctionRef<std::string(PeerId)>::to<&Engine::host_of>(*this)));
}

void Engine::add_direct_writes(transport::DirectWriter& writer, std::vector<bool> ranks) {
    landings_ = std::make_unique<route::Landings>(router_, writer);
    scheduler_->set_landings(*landings_, std::move(ranks));
}

Result<> Engine::start_helper() {
    if (helper_) return {};
    progress().keep_time();  // Its count of polls tells the helper whether the program is in MPI.
    auto helper = Helper::start(services_, FunctionRef<void(const Error&)>::to<&Engine::give_up>(*this));
    if (!helper) return helper.error();
    helper_ = std::move(*helper);
    return {};
}

std::string Engine::host_of(PeerId peer) const {
    const job::Placement& placement = job_.placement();
    const bool known = index_of(peer) < placement.host_of.size();
    const std::string name = known ? placement.host_names[placement.host_of[index_of(peer)]] : "";
    return name.empty() ? "its host" : name;
}

bool Engine::on_this_host(PeerId peer) const {
    const std::vector<int>& ranks = job_.placement().host_ranks;
    return std::binary_search(ranks.begin(), ranks.end(), static_cast<int>(peer));
}

void Engine::hear_launcher() {
    for (const job::Death& death : job_.collect_news().deaths)
        if (const auto peer = peers_.find({death.job, death.rank})) router_.fail(*peer, "it has died");
}

void Engine::give_up(const Error& error) { job_.abort(1, "cannot go on: " + error.message); }

}  // namespace hawser
