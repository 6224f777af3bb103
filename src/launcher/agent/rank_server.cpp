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
    placement_.any_host_has_rdma = launch.any_host_has_rdma;
    std::map<int, int> hosts;  // By node. Some nodes have no ranks.
    std::vector<int> host_of;
    for (int rank = 0; rank < launch.size(); ++rank) {
        const auto [node, application] = launch.ranks[rank];
        host_of.push_back(hosts.try_emplace(node, hosts.size()).first->second);
        if (node != launch.node) continue;
        placement_.host_ranks.push_back(rank);
        rank_entries_[rank].application = static_cast<int>(application);
    }
    placement_.layout = job::RankLayout::of(host_of);
}

bool RankServer::is_held(int rank) const {
    const RankEntry& entry = rank_entries_.at(rank);
    return entry.channel || is_alive(entry.holder);
}

pid_t RankServer::process_in_mpi(int rank) const {
    const RankEntry& entry = rank_entries_.at(rank);
    return entry.channel && entry.unfinished ? entry.holder : 0;
}

std::string RankServer::socket_name(std::uint64_t job_id, pid_t agent) {
    return fmt::format("hawser-{:016x}-{}", job_id, agent);
}

Result<> RankServer::listen() {
    name_ = socket_name(launch_.job_id, getpid());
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
    if (!unasked_.empty())
        coordinator_.send(CardsWanted{launch_.first, launch_.node, std::exchange(unasked_, {})});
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
    for (const Absent& absent : absences_) tell_absence(entry, absent);
    coordinator_.send(RankEvent{launch_.first + rank, Joined{}});
    return {};
}

void RankServer::hear_out(int rank) {
    RankEntry& entry = rank_entries_[rank];
    if (!entry.channel) return;
    entry.channel->flush();
    while (auto message = entry.channel->receive()) {
        if (std::holds_alternative<job::Finish>(*message)) entry.unfinished = false;
        if (const auto* card = std::get_if<job::BusinessCard>(&*message)) publish(rank, card->bytes);
        // It has started without a network. Ranks with other settings may yet ask for its business card.
        if (std::holds_alternative<job::Began>(*message) && !entry.gave_card) publish(rank, {});
        if (const auto* query = std::get_if<job::CardQuery>(&*message)) find_card(rank, query->rank);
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

void RankServer::announce(const Absent& absent) {
    absences_.push_back(absent);
    for (auto& [rank, entry] : rank_entries_) tell_absence(entry, absent);
}

void RankServer::tell_absence(RankEntry& entry, const Absent& absent) const {
    if (entry.channel && entry.unfinished && std::cmp_greater(entry.rounds, absent.rounds))
        entry.channel->send(job::Death{absent.rank, launch_.job_id + entry.rounds - 1, true});
}

void RankServer::publish(int rank, const std::string& bytes) {
    RankEntry& entry = rank_entries_[rank];
    entry.gave_card = true;
    const CardOf card{static_cast<int>(entry.rounds) - 1, rank, bytes};
    cards_.erase(cards_.begin(), cards_.lower_bound({card.round - 1, 0}));
    hand_out(card);
    coordinator_.send(RankEvent{launch_.first + rank, card});
}

void RankServer::find_card(int asker, int rank) {
    if (rank < 0 || rank >= launch_.size()) return;
    const std::pair name(static_cast<int>(rank_entries_[asker].rounds) - 1, rank);
    std::vector<int>& askers = askers_[name];
    askers.push_back(asker);
    if (const auto known = cards_.find(name); known != cards_.end())
        hand_out({name.first, rank, known->second});
    else if (askers.size() == 1 && !rank_entries_.contains(rank))
        unasked_.push_back({name.first, rank});
}

void RankServer::hand_out(const CardOf& card) {
    cards_[{card.round, card.rank}] = card.bytes;
    if (const auto askers = askers_.extract({card.round, card.rank}))
        for (const int asker : askers.mapped())
            if (std::cmp_equal(rank_entries_[asker].rounds, card.round + 1))
                pass_on(asker,
                        job::PeerCard{card.rank, launch_.names[launch_.ranks[card.rank].node], card.bytes});
}

void RankServer::pass_on(int rank, const job::ToRank& message) {
    const auto entry = rank_entries_.find(rank);
    if (entry != rank_entries_.end() && entry->second.channel && entry->second.unfinished)
        entry->second.channel->send(message);
}

}  // namespace hawser::launcher
