#include "job/foreign/node_group.hpp"

#include <fmt/format.h>
#include <poll.h>
#include <sys/socket.h>

#include <algorithm>
#include <cerrno>

#include "job/local_socket.hpp"

namespace hawser::job::foreign {
namespace {

constexpr int most_dials = 60'000;  // A millisecond apart.

// The node leader binds its socket a moment before it listens.
Descriptor dial(const AbstractAddress& address) {
    for (int dials = 1;; ++dials, usleep(1000))
        if (Descriptor connection = connect_to(address);
            connection || errno != ECONNREFUSED || dials == most_dials)
            return connection;
}

// Each host's parts are under its first rank, which is the lowest that no earlier host has.
Result<AllParts> fetch_hosts(PmiClient& pmi_client, const std::string& key) {
    const int size = pmi_client.identity().size;
    const Error nonsense{Fault::invalid, "the ranks disagree on which hosts they are on"};
    std::vector<bool> found(size);
    AllParts all;
    for (int first = 0; first < size; ++first) {
        if (found[first]) continue;
        const auto bytes = pmi_client.get(first, key);
        if (!bytes) return bytes.error();
        auto parts = decode<Parts>(*bytes);
        if (!parts || parts->list.empty() || parts->list.front().rank != first) return nonsense;
        for (const Part& part : parts->list) {
            if (part.rank < 0 || part.rank >= size || found[part.rank]) return nonsense;
            found[part.rank] = true;
        }
        all.by_host.push_back(std::move(*parts));
    }
    return all;
}

}  // namespace

Result<> NodeGroup::meet(const NodeLeader::Role& role, int round) {
    rank_ = role.rank;
    const AbstractAddress address("hawser-" + to_hex(derive(role.secret, fmt::format("host {}", round))));
    if (Descriptor listener = listen_at(address)) {
        auto node_leader = NodeLeader::start(std::move(listener), role);
        if (!node_leader) return node_leader.error();
        node_leader_ = std::move(*node_leader);
    } else if (errno != EADDRINUSE) {
        return system_error("cannot open a socket for the ranks of this host");
    }
    Descriptor connection = dial(address);
    if (!connection) return system_error("cannot reach the other ranks of this host");
    auto admission = ask_admission(std::move(connection), rank_, role.secret, "this host's node leader",
                                   "it has died, or a process that is not of this job holds its socket");
    if (!admission) return admission.error();
    channel_ = Connection(std::move(admission->channel));
    memory_ = std::move(admission->memory);
    const auto alarm = expect<AlarmSocket>();
    if (!alarm) return alarm.error();
    node_leader_rank_ = alarm->node_leader;
    alarm_ = channel_.take_attachment();
    if (!alarm_)
        return Error{Fault::system, "no descriptor is free for the job's sockets; raise `ulimit -n`"};
    return {};
}

Result<> NodeGroup::keep_watch(const Ending& ending, const std::vector<int>& host_ranks) {
    const auto speaker =
        std::ranges::find_if(host_ranks, [&](int rank) { return rank != node_leader_rank_; });
    auto alarm_thread = AlarmThread::start(std::move(alarm_), ending, node_leader_rank_,
                                           speaker != host_ranks.end() && *speaker == rank_);
    if (!alarm_thread) return alarm_thread.error();
    alarm_thread_ = std::move(*alarm_thread);
    return {};
}

Result<Parts> NodeGroup::gather(std::string bytes) {
    channel_.send_now(Part{rank_, std::move(bytes)});
    return expect<Parts>();
}

Result<AllParts> NodeGroup::gather_at_first(const Parts& own, PmiClient& pmi_client,
                                            const std::string& key) const {
    const bool speaks = own.list.front().rank == rank_;
    if (speaks)
        if (const auto kept = pmi_client.put(key, encode(own)); !kept) return kept.error();
    if (const auto passed = pmi_client.fence(); !passed) return passed.error();
    return speaks ? fetch_hosts(pmi_client, key) : AllParts{};
}

Result<AllParts> NodeGroup::gather_hosts(const Parts& own, PmiClient& pmi_client, const std::string& key) {
    auto all = gather_at_first(own, pmi_client, key);
    if (!all) return all;
    if (!all->by_host.empty()) channel_.send_now(std::move(*all));
    return expect<AllParts>();
}

Result<> NodeGroup::store_cards(std::optional<AllCards> cards) {
    if (cards) channel_.send_now(std::move(*cards));
    const auto stored = expect<AllParts>();
    return stored ? Result<>() : stored.error();
}

std::string NodeGroup::card_of(int rank) {
    channel_.send_now(CardQuery{rank});
    const auto part = expect<Part>();
    return part ? part->bytes : "";
}

void NodeGroup::abort(int status) {
    if (channel_.descriptor() < 0 || !channel_.send_from_anywhere<Abort>(status, {})) return;
    pollfd hang_up{channel_.descriptor(), POLLRDHUP, 0};
    poll(&hang_up, 1, 1000);
}

void NodeGroup::finish() {
    channel_.send_now(Finish{});
    if (node_leader_) node_leader_->await_end();
    alarm_thread_->await_end();
    *this = {};
}

template <typename Message>
Result<Message> NodeGroup::expect() {
    if (auto message = channel_.expect<Message>()) return std::move(*message);
    return Error{Fault::peer_failed, "another rank of this host has died"};
}

}  // namespace hawser::job::foreign
