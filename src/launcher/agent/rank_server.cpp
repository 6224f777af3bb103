#include "launcher/agent/rank_server.hpp"

#include <fmt/format.h>

#include <cerrno>
#include <csignal>

#include "job/cores.hpp"
#include "job/foreign/detection.hpp"
#include "job/local_socket.hpp"
#include "launcher/environment.hpp"

namespace hawser::launcher {
namespace {

bool is_alive(pid_t process) { return process > 0 && (kill(process, 0) == 0 || errno == EPERM); }

}  // namespace

RankServer::RankServer(ChannelToCoordinator& coordinator, const Launch& launch, Monitor& monitor)
    : coordinator_(coordinator), launch_(launch), monitor_(monitor) {
    placement_.size = launch.size();
    placement_.universe_size = launch.universe_size;
    placement_.may_spread = launch.may_spread;
    placement_.reported = launch.reported;
    placement_.traced = launch.traced;
    placement_.usable_cores = job::usable_cores();
    placement_.host_ranks.clear();
    placement_.host_of.clear();
    placement_.host_names.clear();
    std::map<int, int> hosts;  // By node. Some nodes have no ranks.
    for (int rank = 0; rank < launch.size(); ++rank) {
        const auto [node, application] = launch.ranks[rank];
        const auto [host, is_new] = hosts.try_emplace(node, hosts.size());
        if (is_new) placement_.host_names.push_back(launch.names[node]);
        placement_.host_of.push_back(host->second);
        if (node != launch.node) continue;
        placement_.host_ranks.push_back(rank);
        rank_entries_[rank].application = static_cast<int>(application);
    }
}

bool RankServer::is_held(int rank) const {
    const RankEntry& entry = rank_entries_.at(rank);
    return entry.channel || is_alive(entry.holder);
}

Result<> RankServer::listen() {
    name_ = fmt::format("hawser-{:016x}-{}", launch_.job_id, getpid());
    Descriptor socket = job::listen_at(job::AbstractAddress(name_));
    if (!socket) return system_error("cannot open a socket for the ranks");
    // A wrapper such as sudo may have given a rank another user.
    const job::RankListener::Options terms{launch_.secret, rank_entries_.size(), false};
    listener_.emplace(std::move(socket), terms, static_cast<Owner&>(*this));
    return {};
}

void RankServer::advertise(std::vector<std::string>& environment) const {
    for (const char* name : job::foreign::nearer_launcher_variables) unset_variable(environment, name);
    set_variable(environment, job::socket_variable, name_);
    set_variable(environment, job::secret_variable, job::to_hex(launch_.secret));
    set_variable(environment, job::size_variable, std::to_string(launch_.size()));
}

void RankServer::watch(Poller& poller) {
    for (const auto& [rank, entry] : rank_entries_)
        if (entry.channel)
            poller.watch(entry.channel->descriptor(), entry.channel->events(),
                         [this, rank = rank] { hear_out(rank); });
    if (listener_) listener_->watch(poller);
}

Result<> RankServer::admit(const job::RankListener::Arrival& arrival) {
    const int rank = arrival.rank;
    if (!rank_entries_.contains(rank)) return {};
    hear_out(rank);
    RankEntry& entry = rank_entries_[rank];
    const pid_t process = job::peer_of(arrival.channel.descriptor()).pid;
    if (process != entry.holder && is_alive(entry.holder)) {
        ChannelToRank(std::move(arrival.channel)).send(job::Welcome{arrival.confirmation, true, {}});
        return {};
    }
    if (entry.unfinished) {
        // The rank has failed, and the job is about to end. The caller waits for that in silence.
        coordinator_.send(RankEvent{launch_.first + rank, Disconnected{}});
        entry.channel.emplace(std::move(arrival.channel));
        return {};
    }
    if (auto attached = listener_->attach_memory(arrival.channel, entry.rounds); !attached) return attached;
    job::Welcome welcome{arrival.confirmation, false, placement_};
    welcome.placement.job_id = launch_.job_id + entry.rounds;
    welcome.placement.rank = rank;
    welcome.placement.application = entry.application;
    welcome.placement.described_locality = localities_[rank];
    if (entry.rounds == 0) welcome.placement.parent_port = launch_.parent_port;
    ChannelToRank channel(std::move(arrival.channel));
    channel.allow_frames_of(job::largest_frame_from_rank);
    channel.send(welcome);
    for (const job::Death& death : deaths_) channel.send(death);
    entry = {entry.application, std::move(channel), process, entry.rounds + 1, true};
    coordinator_.send(RankEvent{launch_.first + rank, Joined{}});
    return {};
}

void RankServer::hear_out(int rank) {
    RankEntry& entry = rank_entries_[rank];
    if (!entry.channel) return;
    entry.channel->flush();
    while (auto message = entry.channel->receive()) {
        if (std::holds_alternative<job::Finish>(*message)) entry.unfinished = false;
        if (std::holds_alternative<job::BusinessCard>(*message)) entry.gave_card = true;
        // It has started without a network. Ranks with other settings may be waiting for its business card.
        if (std::holds_alternative<job::PageOffer>(*message) && !std::exchange(entry.gave_card, true))
            coordinator_.send(RankEvent{launch_.first + rank, job::BusinessCard{}});
        std::visit(
            [&]<typename Message>(const Message& said) {
                if constexpr (std::is_constructible_v<decltype(RankEvent::what), Message>)
                    coordinator_.send(RankEvent{launch_.first + rank, said});
            },
            *message);
        tell_monitor(rank, *message);
    }
    if (!entry.channel->ended()) return;
    entry.channel.reset();
    monitor_.note_disconnection(launch_.first + rank);
    if (entry.unfinished) coordinator_.send(RankEvent{launch_.first + rank, Disconnected{}});
}

void RankServer::tell_monitor(int rank, job::FromRank& message) {
    RankEntry& entry = rank_entries_[rank];
    const int process = launch_.first + rank;
    if (std::holds_alternative<job::PageOffer>(message))
        monitor_.take_page(process, entry.holder, entry.channel->take_attachment());
    else if (std::holds_alternative<job::Finish>(message))
        monitor_.note_finish(process);
    else if (auto* status = std::get_if<job::RankStatus>(&message))
        monitor_.hear(process, std::move(*status));
}

void RankServer::announce(const job::Death& death) {
    const bool ours = death.job == launch_.job_id;
    deaths_.push_back(death);
    for (auto& [rank, entry] : rank_entries_)
        if (entry.channel && entry.unfinished && !(ours && rank == death.rank))
            entry.channel->send(job::Death{death.rank, death.job + (ours ? entry.rounds - 1 : 0)});
}

void RankServer::announce(const job::BusinessCards& cards) {
    for (auto& [rank, entry] : rank_entries_)
        if (entry.channel && entry.unfinished) entry.channel->send(cards);
}

void RankServer::pass_on(int rank, const job::ToRank& message) {
    const auto entry = rank_entries_.find(rank);
    if (entry != rank_entries_.end() && entry->second.channel && entry->second.unfinished)
        entry->second.channel->send(message);
}

}  // namespace hawser::launcher
