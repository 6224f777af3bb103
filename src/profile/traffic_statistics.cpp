#include "profile/traffic_statistics.hpp"
#include "observe/observer.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>

namespace hawser::profile {
namespace {

using job::Process;
using job::profile::SyncTimes;
using job::profile::Wait;
using observe::name_of;

constexpr std::size_t most_timed_groups = 32;
constexpr std::size_t most_names = 3;
constexpr std::size_t most_known_groups = 256;
constexpr std::size_t most_named_waits = 64;

std::uint64_t scrambled(std::uint64_t bits) {
    for (int round = 0; round < 3; ++round) bits = (bits ^ bits >> 31) * 0x9e3779b97f4a7c15U;
    return bits;
}

}  // namespace

std::string label_of(const comm::Communicator& comm) {
    if (!comm.name.empty()) return comm.name;
    const Team& team = comm.local();
    return fmt::format("unnamed {:x} of {} ranks",
                       static_cast<std::uint32_t>(team.context_of(0)) / lane_count, team.size());
}

void TrafficStatistics::add_traffic(PeerId peer, Flow flow, std::size_t bytes) {
    const auto index = static_cast<std::size_t>(flow);
    job::profile::Traffic& traffic = accounts_[peer].traffic;
    ++traffic.messages[index];
    traffic.bytes[index] += bytes;
    ++sizes_[index][std::min<std::size_t>(std::bit_width(bytes), job::profile::size_classes - 1)];
}

void TrafficStatistics::add_delay(const Delay& delay, WaitKind wait_kind) {
    if (delay.peer != PeerId::none && delay.peer != peers_.self())
        accounts_[delay.peer].delays[static_cast<std::size_t>(wait_kind)] += delay.ticks;
}

bool TrafficStatistics::add_sync_time(const comm::Communicator& comm, Ticks ticks) {
    // Of two members, the one that is waited for is the late one, call by call.
    SyncTimes* record = comm.inter() || comm.local().size() <= 2 ? nullptr : sync_times_of(comm);
    if (!record) return false;
    if (record->calls >> record->shift == SyncTimes::most_stretches) record->coarsen();
    if (record->calls >> record->shift == record->stretches.size()) {
        record->stretches.push_back(0);
        auto& names = record->communicators;
        if (names.size() < most_names && (names.empty() || !comm.name.empty()) &&
            std::find(names.begin(), names.end(), comm.name) == names.end())
            names.push_back(label_of(comm));
    }
    record->stretches.back() += ticks;
    ++record->calls;
    return true;
}

SyncTimes* TrafficStatistics::sync_times_of(const comm::Communicator& comm) {
    const Group& group = comm.local().group();
    if (const auto known = known_groups_.find(&group); known != known_groups_.end())
        return known->second.sync_times;
    std::uint64_t hash = 0;
    for (int rank = 0; rank < group.size(); ++rank) {
        const ProcessName member = peers_.name(group[rank]);
        hash += scrambled(scrambled(member.job) + member.rank);
    }
    SyncTimes* record = nullptr;
    if (sync_times_.size() < most_timed_groups || sync_times_.contains(hash)) {
        record = &sync_times_[hash];
        record->group = hash;
        record->members = group.size();
    }
    if (known_groups_.size() == most_known_groups) known_groups_.clear();
    known_groups_.emplace(&group, KnownGroup{&group, record});
    return record;
}

Process TrafficStatistics::block_of(PeerId peer) const {
    const int shift = job::profile::block_shift(static_cast<std::int64_t>(peers_.job_size()));
    Process name = name_of(peers_, peer);
    name.rank = name.rank >> shift << shift;
    return name;
}

void TrafficStatistics::summarise(const TickClock& clock,
                                  const std::vector<std::pair<Delay, WaitKind>>& unsettled,
                                  job::profile::Summary& summary) const {
    std::map<Process, job::profile::Traffic> blocks;
    std::map<PeerId, std::array<Ticks, 2>> delays;
    for (const auto& [peer, account] : accounts_) {
        job::profile::Traffic& block = blocks[block_of(peer)];
        for (std::size_t flow = 0; flow < job::profile::flow_count; ++flow) {
            block.messages[flow] += account.traffic.messages[flow];
            block.bytes[flow] += account.traffic.bytes[flow];
        }
        if (account.delays[0] + account.delays[1] != 0) delays[peer] = account.delays;
    }
    for (const auto& [peer, block] : blocks) summary.traffic.push_back({peer, block.messages, block.bytes});
    summary.sizes = sizes_;

    for (const auto& [delay, wait_kind] : unsettled)
        if (delay.peer != PeerId::none && delay.peer != peers_.self())
            delays[delay.peer][static_cast<std::size_t>(wait_kind)] += delay.ticks;
    std::vector<std::pair<PeerId, std::array<Ticks, 2>>> longest_first(delays.begin(), delays.end());
    std::ranges::sort(longest_first, std::greater(),
                      [](const auto& each) { return each.second[0] + each.second[1]; });
    std::map<std::pair<Process, bool>, Wait> waits;
    for (const auto& [peer, ticks] : longest_first) {
        const bool lesser = waits.size() >= most_named_waits;
        const Process name = lesser ? block_of(peer) : name_of(peers_, peer);
        Wait& wait = waits.try_emplace({name, lesser}, Wait{name, lesser}).first->second;
        wait.point_to_point += clock.nanoseconds(ticks[0]);
        wait.collective += clock.nanoseconds(ticks[1]);
    }
    for (const auto& [key, wait] : waits) summary.waits.push_back(wait);

    for (const auto& [group, record] : sync_times_)
        for (std::int64_t& stretch : summary.sync_times.emplace_back(record).stretches)
            stretch = clock.nanoseconds(stretch);
}

}  // namespace hawser::profile
