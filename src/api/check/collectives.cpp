#include "api/check/collectives.hpp"

#include <algorithm>
#include <set>

#include "job/report.hpp"

namespace hawser::api::checking {
namespace {

const Team& leaders_team(const Comm& comm) {
    return comm.local().group()[0] <= comm.peers().group()[0] ? comm.local() : comm.peers();
}

job::Party doing(const CollectiveNote& note, std::string action) {
    job::Party party = note.member;
    party.action = std::move(action);
    return party;
}

const Signature* share_for(const std::vector<CollectiveNote::Share>& shares, int rank) {
    if (!shares.empty() && shares.front().rank == every_rank) return &shares.front().signature;
    const auto found = std::ranges::lower_bound(shares, rank, {}, &CollectiveNote::Share::rank);
    return found != shares.end() && found->rank == rank ? &found->signature : nullptr;
}

std::string assertions_in(int assertion) {
    if (assertion == 0) return "asserts neither MPI_MODE_NOPRECEDE nor MPI_MODE_NOSUCCEED";
    return fmt::format("asserts{}{}", (assertion & MPI_MODE_NOPRECEDE) != 0 ? " MPI_MODE_NOPRECEDE" : "",
                       (assertion & MPI_MODE_NOSUCCEED) != 0 ? " MPI_MODE_NOSUCCEED" : "");
}

}  // namespace

void Collectives::arrive(Work& work, CollectiveNote::Terms terms, bool blocking) {
    Comm& comm = *work.comm;
    if (!shared_.courier.reaches_all(comm) || shared_.engine.messenger().troubled()) {
        shared_.order.incomplete = true;
        return;
    }
    const Team& team = leaders_team(comm);
    const bool holds = blocking && terms.valid;
    work.ticket = shared_.holds.expect_answer();
    CollectiveNote note{work.ticket,
                        team.context_of(0),
                        ++comm.checked_calls,
                        comm.local().size() + (comm.inter() ? comm.peers().size() : 0),
                        !comm.inter()            ? 0
                        : &team == &comm.local() ? 1
                                                 : 2,
                        shared_.reporter.party(work.caller),
                        name_of(comm),
                        std::move(terms),
                        shared_.order};
    const PeerTable& peers = shared_.engine.peers();
    const bool of_whole_job = static_cast<std::size_t>(note.members) == peers.size();
    if (team.group()[0] == peers.self())
        on_note(note);
    else
        shared_.courier.send(team.group()[0], std::move(note));
    if (!holds) return;
    hold(work);
    if (of_whole_job && shared_.holds.answered(work.ticket)) shared_.order.incomplete = false;
}

void Collectives::hold(Work& work) {
    shared_.holds.hold(work.ticket, *work.caller.site,
                       [&](p2p::Awaited& awaited) { add_missing(work, awaited); });
}

// Any member but the leader knows only that it waits for that.
void Collectives::add_missing(const Work& work, p2p::Awaited& awaited) const {
    const Comm& comm = *work.comm;
    const Team& leaders = leaders_team(comm);
    if (leaders.group()[0] != shared_.engine.peers().self()) return awaited.add_attendance(leaders, 0);
    const ContextId context = comm.local().own_context();
    for (auto round = rounds_.lower_bound({context, 0});
         round != rounds_.end() && round->first.first == context; ++round) {
        std::set<int> arrived;
        bool is_this = false;
        for (const CollectiveNote& note : round->second) {
            arrived.insert(note.member.rank);
            is_this |= note.member.rank == shared_.reporter.rank() && note.ticket == work.ticket;
        }
        if (!is_this) continue;
        for (const Team* team : {&comm.local(), &comm.peers()})
            for (int rank = 0; rank < team->size(); ++rank)
                if (arrived.insert(job_rank(team->group()[rank])).second) awaited.add_attendance(*team, rank);
        return;
    }
}

void Collectives::leave(const Work& work) {
    shared_.order.incomplete |= work.persistent || !shared_.holds.answered(work.ticket);
}

void Collectives::on_note(CollectiveNote& note) {
    const auto entry = rounds_.try_emplace({note.context, note.number}).first;
    Round& arrived = entry->second;
    arrived.push_back(std::move(note));
    compare_terms(arrived.front(), arrived.back());
    if (std::ssize(arrived) < arrived.front().members) return;

    Round round = std::move(rounds_.extract(entry).mapped());
    compare_data(round);
    Order order;
    for (const CollectiveNote& each : round) order.learn(each.order);
    for (const CollectiveNote& each : round)
        if (each.member.rank == shared_.reporter.rank()) {
            shared_.order.learn(order);
            shared_.holds.on_answer(each.ticket);
        } else {
            shared_.courier.send(static_cast<PeerId>(each.member.rank), AnswerNote{each.ticket, order});
        }
}

void Collectives::compare_terms(const CollectiveNote& one, const CollectiveNote& other) {
    if (one.member.rank > other.member.rank) return compare_terms(other, one);
    const CollectiveNote::Terms& first = one.terms;
    const CollectiveNote::Terms& second = other.terms;
    if (!first.valid || !second.valid) return;
    const auto report = [&](FindingId id, std::string_view what, std::string first_does,
                            std::string second_does) {
        shared_.reporter.report(id, fmt::format("members of {} {}", one.communicator, what),
                                {doing(one, std::move(first_does)), doing(other, std::move(second_does))});
    };
    if (one.member.procedure != other.member.procedure)
        report(FindingId::collective_mismatch,
               fmt::format("differ in their collective call number {}", one.number), "", "");
    else if (first.root != second.root && std::min(first.root, second.root) != job::unspecified)
        report(FindingId::collective_mismatch, "name different roots", "has root " + first.root_argument,
               "has root " + second.root_argument);
    else if (first.op != second.op && !first.op.empty() && !second.op.empty())
        report(FindingId::collective_mismatch, "reduce with different operations", "has " + first.op,
               "has " + second.op);
    else if (first.assertion != second.assertion)
        report(FindingId::false_assertion, "make different assertions at one fence",
               assertions_in(first.assertion), assertions_in(second.assertion));
}

// A share that is for every rank is compared with one counterpart's, which is enough to tell if all agree.
void Collectives::compare_data(Round& round) {
    const auto rank_of = [](const CollectiveNote& note) { return note.member.rank; };
    std::ranges::sort(round, {}, rank_of);
    std::array<const CollectiveNote*, 3> first_giver{};
    std::array<const CollectiveNote*, 3> first_taker{};
    const CollectiveNote* rooted = nullptr;
    for (const CollectiveNote& note : round) {
        if (!note.terms.valid || note.member.procedure != round.front().member.procedure) return;
        if (note.terms.root != job::unspecified) {
            if (!rooted) rooted = &note;
            compare_terms(*rooted, note);  // The first to arrive may have had no root to give.
            if (rooted->terms.root != note.terms.root) return;
        }
        if (!first_giver[note.side] && !note.terms.given.empty()) first_giver[note.side] = &note;
        if (!first_taker[note.side] && !note.terms.expected.empty()) first_taker[note.side] = &note;
    }
    const auto counterpart = [&](const CollectiveNote::Share& share,
                                 const CollectiveNote* usual) -> const CollectiveNote* {
        if (share.rank == every_rank) return usual;
        const auto found = std::ranges::lower_bound(round, share.rank, {}, rank_of);
        return found != round.end() ? &*found : nullptr;
    };
    for (const CollectiveNote& note : round) {
        const int opposite = (3 - note.side) % 3;
        for (const CollectiveNote::Share& share : note.terms.given)
            if (const CollectiveNote* taker = counterpart(share, first_taker[opposite]))
                compare_data(note, *taker);
        for (const CollectiveNote::Share& share : note.terms.expected)
            if (const CollectiveNote* giver = counterpart(share, first_giver[opposite]))
                compare_data(*giver, note);
    }
}

void Collectives::compare_data(const CollectiveNote& giver, const CollectiveNote& taker) {
    const Signature* given = share_for(giver.terms.given, taker.member.rank);
    const Signature* expected = share_for(taker.terms.expected, giver.member.rank);
    if (!given || !expected) return;
    const auto parties = [&] {
        return std::vector{
            doing(giver, "gives " + given->describe()),
            doing(taker, fmt::format("expects {} from rank {}", expected->describe(), giver.member.rank))};
    };
    shared_.compare_types(*given, *expected, FindingId::type_mismatch, parties);
    const auto difference = compare(*given, *expected);
    if (given->bytes != expected->bytes && (!difference || difference->is_harmless()))
        shared_.reporter.report(
            FindingId::collective_mismatch,
            fmt::format("members of {} disagree on the amount of data", giver.communicator), parties());
}

void Collectives::finish() {
    std::optional<ContextId> reported;
    for (const auto& [key, round] : std::exchange(rounds_, {})) {
        const CollectiveNote& first = round.front();
        if (shared_.engine.messenger().troubled() || !first.terms.valid ||
            std::exchange(reported, key.first) == key.first)
            continue;
        std::set<int> ranks;
        for (const CollectiveNote& note : round) ranks.insert(note.member.rank);
        shared_.reporter.report(
            FindingId::collective_mismatch,
            fmt::format("of the {} members of {}, only {} made its collective call number {}", first.members,
                        first.communicator, job::describe_ranks(ranks), first.number),
            {first.member});
    }
}

}  // namespace hawser::api::checking
