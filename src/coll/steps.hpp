// What an algorithm writes its steps with.
#pragma once

#include <algorithm>
#include <span>

#include "coll/rank_series.hpp"
#include "coll/schedule.hpp"

namespace hawser::coll {

// The ranks from 0 to size() that an algorithm runs among. Several of these may write into one
// schedule, one after another, which is how algorithms compose.
class Steps {
public:
    Steps(Schedule& schedule, const Team& team, Lane lane, int tag, Spread spread = Spread::one_host)
        : schedule_(schedule),
          team_(team),
          members_(0, 1, team.size()),
          rank_(team.rank()),
          tag_(tag),
          lane_(lane),
          spread_(spread) {}

    // Steps among some of these ranks, which are numbered by their place in `members`. Ours is `place`.
    Steps among(const RankSeries& members, int place, Spread spread = Spread::one_host) const {
        Steps subset = with_slots(nullptr);
        subset.members_ = members;
        if (!members_.counts_up()) {
            const std::span in_team(reinterpret_cast<int*>(scratch(members.size() * sizeof(int))),
                                    members.size());
            for (int index = 0; index < members.size(); ++index) in_team[index] = members_[members[index]];
            subset.members_ = {in_team};
        }
        subset.rank_ = place;
        subset.spread_ = spread;
        return subset;
    }
    // Steps that may use these shared slots, or none for null.
    Steps with_slots(Medium* slots) const {
        Steps sharing = *this;
        sharing.slots_ = slots;
        return sharing;
    }
    Medium* slots() const { return slots_; }
    Spread spread() const { return spread_; }

    // Towards a remote team, rank() is still this process's in its own.
    int rank() const { return rank_; }
    int size() const { return members_.size(); }
    // Around the ring of ranks, by at most size() either way.
    int ahead(int rank, int distance) const {
        const int sum = rank + distance;
        return sum < 0 ? sum + size() : sum >= size() ? sum - size() : sum;
    }

    Algorithm choose(CollectiveKind kind, std::size_t bytes) const {
        return schedule_.choice()(kind, size(), bytes, spread_);
    }

    // Writes a stage if there is a medium and the call suits it. `otherwise()` writes the steps that do the
    // same work, where there is no stage or the stage may yet be declined.
    template <typename Otherwise>
    void in_medium_or(Medium* medium, const StageCall& call, Otherwise&& otherwise) const {
        medium && medium->suits(call) ? schedule_.add_stage(*medium, call, tag_, otherwise) : otherwise();
    }
    template <typename Otherwise>
    void in_slots_or(const StageCall& call, Otherwise&& otherwise) const {
        in_medium_or(slots_, call, otherwise);
    }

    // Messages between two ranks match in the order of their steps. Empty ones are left out.
    void send(int to, const datatype::Buffer& data) const {
        schedule_.add_send(team_.to(members_[to], lane_, tag_), data);
    }
    void receive(int from, const datatype::Buffer& data) const {
        schedule_.add_receive(team_.from(members_[from], lane_, tag_), data);
    }
    // For every message so far.
    void wait() const { schedule_.add_wait(); }
    // Called after each turn of a loop over ranks, to bound the messages in flight.
    void pace(int turn) const {
        if (turn % turns_in_flight == turns_in_flight - 1) wait();
    }

    void copy(const datatype::Buffer& from, const datatype::Buffer& to) const {
        schedule_.add_copy(from, to);
    }
    // It lasts as long as the schedule.
    std::byte* scratch(std::size_t bytes) const { return schedule_.scratch().take(bytes); }

    Schedule& schedule() const { return schedule_; }

private:
    static constexpr int turns_in_flight = 32;

    Schedule& schedule_;
    const Team& team_;
    RankSeries members_;
    Medium* slots_ = nullptr;
    int rank_;
    int tag_;
    Lane lane_;
    Spread spread_;
};

// Blocks of equal length that follow one another.
struct PackedBlocks {
    datatype::Buffer operator()(int rank) const { return range(rank, 1); }
    datatype::Buffer range(int first, int count) const { return {base + first * bytes, count * bytes}; }

    std::byte* base;
    std::size_t bytes;
};

}  // namespace hawser::coll
