#include "job/foreign/node_leader.hpp"

#include <sys/socket.h>

#include <csignal>

#include "base/thread.hpp"
#include "job/fatal_exit.hpp"
#include "job/report.hpp"
#include "job/shared_memory_mutex.hpp"

namespace hawser::job::foreign {

Result<std::unique_ptr<NodeLeader>> NodeLeader::start(Descriptor socket, const Role& role) {
    auto node_leader = std::make_unique<NodeLeader>(std::move(socket), role);
    node_leader->alarm_ = socket_pair();
    if (!node_leader->alarm_[0]) return system_error("cannot make a socket");
    const auto thread = start_thread<&NodeLeader::run>("hawser-leader", *node_leader);
    if (!thread) return thread.error();
    node_leader->thread_ = *thread;
    return node_leader;
}

NodeLeader::NodeLeader(Descriptor socket, const Role& role)
    : role_(role), host_name_{own_host_name()}, notices_(host_name_, most_ranks) {
    // In the first round, nobody knows yet how many ranks the host has.
    const std::size_t ranks = role.ending.host_size == 0 ? most_ranks : role.ending.host_size;
    listener_.emplace(std::move(socket), RankListener::Options{role.secret, ranks, true},
                      static_cast<Owner&>(*this));
}

void NodeLeader::run() {
    while (listener_ || !ranks_.empty()) turn();
    sound({Alarm::all_finished});
}

void NodeLeader::turn() {
    Poller poller;
    print_error(notices_.take_due([&](Duration left) { poller.wake_after(left); }));
    // The lifeline hangs up if the launcher was killed before it could end this process.
    if (PmiClient* const pmi_client = role_.ending.pmi_client)
        poller.watch(pmi_client->lifeline(), POLLRDHUP, [] { kill(getpid(), SIGKILL); });
    for (const auto& [rank, channel] : ranks_)
        poller.watch(channel.descriptor(), channel.events(), [this, rank = rank] {
            if (!hear_rank(rank, ranks_.at(rank))) ranks_.erase(rank);
        });
    if (listener_) listener_->watch(poller);
    poller.wait();
    if (!listener_ || role_.ending.host_size == 0 || admitted_ < role_.ending.host_size) return;
    const std::lock_guard closing(shared_memory_mutex);
    listener_.reset();
}

Result<> NodeLeader::admit(const RankListener::Arrival& arrival) {
    if (ranks_.contains(arrival.rank)) return {};
    const std::lock_guard closing(shared_memory_mutex);  // Sending the memory closes a descriptor of it.
    if (auto attached = listener_->attach_memory(arrival.channel, 0); !attached) return attached;
    Connection& channel = ranks_.emplace(arrival.rank, Connection(std::move(arrival.channel))).first->second;
    ++admitted_;
    channel.allow_frames_of(largest_frame_to_rank);
    channel.send_now(Welcome{arrival.confirmation, false, {}});
    channel.attach(alarm_[1].get());
    channel.send(AlarmSocket{role_.rank});
    return {};
}

bool NodeLeader::hear_rank(int rank, Connection& channel) {
    channel.flush();
    while (auto message = channel.receive()) {
        if (auto* part = std::get_if<Part>(&*message)) gather(rank, std::move(part->bytes));
        if (auto* all = std::get_if<AllParts>(&*message)) tell_all(std::move(*all));
        if (auto* all = std::get_if<AllCards>(&*message)) {
            for (Part& card : all->list) cards_[card.rank] = std::move(card.bytes);
            tell_all(AllParts{});
        }
        if (const auto* query = std::get_if<CardQuery>(&*message))
            channel.send(Part{query->rank, cards_[query->rank]});
        if (const auto* notify = std::get_if<Notify>(&*message)) notices_.post(rank, 0, notify->notice);
        if (std::holds_alternative<Finish>(*message)) return false;
        if (const auto* abort = std::get_if<Abort>(&*message)) {
            sound({abort->status});
            return false;
        }
    }
    if (!channel.ended()) return true;
    if (alarmed_) return false;
    wait_for_launcher();
    end_job(describe_death(rank));
}

void NodeLeader::gather(int rank, std::string bytes) {
    if (role_.ending.host_size == 0) role_.ending.host_size = admitted_;
    parts_[rank] = std::move(bytes);
    if (parts_.size() < role_.ending.host_size) return;
    Parts parts;
    for (auto& [owner, share] : std::exchange(parts_, {})) parts.list.push_back({owner, std::move(share)});
    tell_all(std::move(parts));
}

void NodeLeader::tell_all(const FromNodeLeader& message) {
    for (auto& [rank, channel] : ranks_) channel.send(message);
}

void NodeLeader::sound(Alarm alarm) {
    print_error(notices_.take_all());
    if (!std::exchange(alarmed_, true)) send(alarm_[0].get(), &alarm, sizeof alarm, MSG_NOSIGNAL);
}

void NodeLeader::end_job(const std::string& reason) {
    print_error(notices_.take_all());
    print_line({"hawser: ", reason});
    sound({1});
    role_.ending.leave(1);
}

}  // namespace hawser::job::foreign
