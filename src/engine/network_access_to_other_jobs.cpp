// The part of NetworkAccess that comes to know processes of other jobs.

#include "engine/network_access.hpp"
#include "job/report.hpp"
#include "job/wire.hpp"
#include "route/links.hpp"

namespace hawser {
namespace {

// How many of the processes that are introduced together one rank stays connected to.
constexpr std::size_t most_watched = 32;

struct Details {
    std::string version;
    job::Token public_key{};
    std::string host;
    NetworkAccess::Card card;
};

Error nonsense() { return {Fault::system, "the other group runs another version of Hawser"}; }

}  // namespace

Result<> NetworkAccess::open_late() {
    const job::Placement& placement = engine_.job().placement();
    if (views_.empty()) {
        if (auto opened = open_families({.beside_shared_memory = placement.host_ranks.size() > 1}); !opened)
            return opened;
        if (auto started = start(); !started) return started;
    }
    if (!engine_.links())
        return Error{Fault::invalid,
                     "processes of different jobs talk over a network, and setting transports leaves none"};
    engine_.router().on_peer_failed(FunctionRef<void(PeerId)>::to<&NetworkAccess::on_peer_failed>(*this));
    return {};
}

Result<std::string> NetworkAccess::own_details() {
    if (!late_opening_) late_opening_ = open_late();
    if (!*late_opening_) return late_opening_->error();
    return job::encode(
        Details{HAWSER_VERSION, job::public_key(engine_.job().secret()), job::own_host_name(), own_card()});
}

Result<> NetworkAccess::learn(std::span<const comm::Introduction> introductions) {
    PeerTable& peers = engine_.peers();
    std::vector<PeerId> unwatched;
    for (const auto& [name, bytes] : introductions) {
        if (const auto known = peers.find(name);
            known && (index_of(*known) < peers.job_size() || remote_processes_.contains(*known)))
            continue;
        auto details = job::decode<Details>(bytes);
        if (!details || details->version != HAWSER_VERSION || name.rank < 0 || name.rank >= job::most_ranks ||
            name.job == engine_.job().placement().job_id)
            return nonsense();
        if (Result<> keyed = learn_job(name.job, details->public_key); !keyed) return keyed;
        const PeerId peer = peers.add(name);
        remote_processes_[peer] = {std::move(details->card), std::move(details->host)};
        if (!other_jobs_.at(name.job).shares_launcher) unwatched.push_back(peer);
    }
    watch_some(unwatched);
    return {};
}

Result<> NetworkAccess::learn_job(std::uint64_t job, const job::Token& public_key) {
    if (other_jobs_.contains(job)) return {};
    const job::Token& secret = engine_.job().secret();
    const auto key = job::common_key(secret, public_key);
    if (!key) return nonsense();
    other_jobs_[job] = {*key, public_key == job::public_key(secret)};
    return {};
}

// What both ends have counted of each other must stay until one of them has ended, since they may meet again.
// So another job's process is forgotten once it has finalised or failed, or if the two never talked.
void NetworkAccess::forget_unused(std::span<const Group* const> held) {
    std::set<PeerId> unused;
    for (const auto& [peer, remote_process] : remote_processes_)
        if (engine_.links()->can_forget(peer)) unused.insert(peer);
    const auto keep_members = [&](const Group& group) {
        for (int rank = 0; rank < group.size() && !unused.empty(); ++rank) unused.erase(group[rank]);
    };
    for (const Group* group : held) keep_members(*group);
    engine_.messenger().for_each_team([&](const Team& team) { keep_members(team.group()); });

    for (const PeerId peer : unused) {
        engine_.messenger().forget(peer);
        if (!engine_.router().release(peer)) continue;
        engine_.links()->release(peer);
        remote_processes_.erase(peer);
    }
    std::set<std::uint64_t> jobs_in_use;
    for (const auto& [peer, remote_process] : remote_processes_) jobs_in_use.insert(peers().name(peer).job);
    std::erase_if(other_jobs_, [&](const auto& each) { return !jobs_in_use.contains(each.first); });
}

// Only a broken connection shows that a process under another mpirun has died. A job's processes
// mostly die together, so a few stand for all, and each rank here picks others.
void NetworkAccess::watch_some(const std::vector<PeerId>& unwatched) {
    const std::size_t first = index_of(peers().self()) * most_watched;
    for (std::size_t count = 0; count < std::min(most_watched, unwatched.size()); ++count)
        engine_.links()->link_to(unwatched[(first + count) % unwatched.size()]).wake();
}

void NetworkAccess::on_peer_failed(PeerId peer) {
    const auto job = other_jobs_.find(peers().name(peer).job);
    if (job == other_jobs_.end() || job->second.shares_launcher) return;
    for (const auto& [other, remote_process] : remote_processes_)
        if (peers().name(other).job == job->first) engine_.links()->link_to(other).wake();
}

}  // namespace hawser
