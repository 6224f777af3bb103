#include "comm/creation.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <tuple>

#include "comm/exchange.hpp"
#include "group/sets.hpp"
#include "p2p/messenger.hpp"

namespace hawser::comm {
namespace {

// A team in the making.
struct Roster {
    void add(PeerId peer, ContextId context) {
        members.push_back(peer);
        contexts.push_back(context);
    }

    Team into_team(int rank, ContextId own) {
        return {make_ref<Group>(std::move(members)), rank, own, std::move(contexts)};
    }

    int rank_of(PeerId peer) const {
        return static_cast<int>(std::find(members.begin(), members.end(), peer) - members.begin());
    }

    std::vector<PeerId> members;
    std::vector<ContextId> contexts;
};

Made made(p2p::Context context, Team local, std::optional<Team> remote = std::nullopt) {
    return std::optional(Membership{std::move(context), std::move(local), std::move(remote)});
}

PeerId self_in(const Communicator& communicator) {
    return communicator.local().group()[communicator.local().rank()];
}

struct Wish {
    int colour;
    int key;
    ContextId context;
};

Roster part_of(const Group& group, const std::vector<Wish>& wishes, int colour, Nearness near) {
    std::vector<std::pair<int, int>> order;
    for (int rank = 0; rank < std::ssize(wishes); ++rank)
        if (wishes[rank].colour == colour && (!near || near(group[rank])))
            order.emplace_back(wishes[rank].key, rank);
    std::sort(order.begin(), order.end());
    Roster roster;
    for (const auto& [key, rank] : order) roster.add(group[rank], wishes[rank].context);
    return roster;
}

// A member, as it is described to a group that may not know it.
struct Card {
    ProcessName name;
    ContextId context;
    std::uint32_t padding = 0;
};

Result<> swap_with_leader(p2p::Messenger& messenger, const Bridge& bridge, const datatype::Buffer& sent,
                          const datatype::Buffer& received) {
    p2p::ReceiveRequest receive;
    p2p::SendRequest send;
    messenger.receive(receive, bridge.team.from(bridge.remote_leader, Lane::creation, bridge.tag), received);
    messenger.send(send, bridge.team.to(bridge.remote_leader, Lane::creation, bridge.tag), sent);
    messenger.wait(receive, bridge.team);
    messenger.wait(send);
    if (receive.outcome.fault != Fault::none) return exchange_error(receive.outcome);
    if (send.outcome.fault != Fault::none) return exchange_error(send.outcome);
    if (receive.outcome.bytes != received.bytes) return exchange_error({.fault = Fault::mismatch});
    return {};
}

datatype::Buffer bytes_of(const std::vector<Card>& cards) {
    return datatype::Buffer::raw(cards.data(), cards.size() * sizeof(Card));
}

Result<std::vector<Card>> swap_cards(p2p::Messenger& messenger, const Bridge& bridge,
                                     const std::vector<Card>& ours) {
    const std::uint64_t our_count = ours.size();
    std::uint64_t their_count = 0;
    const Result<> counted =
        swap_with_leader(messenger, bridge, datatype::Buffer::raw(&our_count, sizeof our_count),
                         datatype::Buffer::raw(&their_count, sizeof their_count));
    if (!counted) return counted.error();
    if (their_count == 0 || their_count > INT32_MAX) return exchange_error({.fault = Fault::mismatch});
    std::vector<Card> theirs(their_count);
    const Result<> swapped = swap_with_leader(messenger, bridge, bytes_of(ours), bytes_of(theirs));
    if (!swapped) return swapped.error();
    return theirs;
}

// The leader's failure is broadcast too, so that its group does not wait for ever.
Result<std::vector<Card>> learn_remote_cards(Communicator& local, int leader,
                                             const std::optional<Bridge>& bridge,
                                             const std::vector<Card>& ours) {
    struct {
        std::uint32_t count = 0;
        std::uint32_t fault = 0;
    } news;
    std::vector<Card> theirs;
    if (bridge) {
        Result<std::vector<Card>> swapped = swap_cards(local.messenger(), *bridge, ours);
        if (swapped) theirs = std::move(*swapped);
        news.count = theirs.size();
        news.fault = static_cast<std::uint32_t>(swapped ? Fault::none : swapped.error().fault);
    }
    if (const Result<> told = run(local.collectives().bcast(&news, sizeof news, leader)); !told)
        return told.error();
    if (news.count == 0) return exchange_error({.fault = static_cast<Fault>(news.fault)});
    theirs.resize(news.count);
    const Result<> told = run(local.collectives().bcast(theirs.data(), bytes_of(theirs).bytes, leader));
    if (!told) return told.error();
    return theirs;
}

}  // namespace

Made split(Communicator& parent, int colour, int key, Nearness near) {
    p2p::Context context = parent.messenger().open_context();
    const Wish mine{colour, key, context.id()};
    Gathered<Wish> wishes;
    if (const Result<> ran = run(plan_gathering(parent, mine, wishes)); !ran) return ran.error();
    if (colour == no_colour) return {};

    Roster local = part_of(parent.local().group(), wishes.local, colour, near);
    const int rank = local.rank_of(self_in(parent));
    if (!parent.inter()) return made(std::move(context), local.into_team(rank, mine.context));
    Roster remote = part_of(parent.peers().group(), wishes.remote, colour, near);
    if (remote.members.empty()) return {};
    return made(std::move(context), local.into_team(rank, mine.context),
                remote.into_team(rank, mine.context));
}

Made join_among(Communicator& parent, std::span<const int> ranks, int tag) {
    p2p::Context context = parent.messenger().open_context();
    const ContextId own = context.id();
    std::vector<ContextId> contexts(ranks.size());
    const Result<> ran =
        run(parent.collectives().allgather_among(ranks, tag, &own, contexts.data(), sizeof own));
    if (!ran) return ran.error();
    const auto rank = std::find(ranks.begin(), ranks.end(), parent.local().rank()) - ranks.begin();
    return made(std::move(context), Team(selection_of(parent.local().group(), ranks), static_cast<int>(rank),
                                         own, std::move(contexts)));
}

Made connect(Communicator& local, int leader, const std::optional<Bridge>& bridge, const PeerTable& peers) {
    p2p::Context context = local.messenger().open_context();
    const Card mine{peers.name(peers.self()), context.id()};
    Gathered<Card> ours;
    if (const Result<> ran = run(plan_gathering(local, mine, ours)); !ran) return ran.error();
    const Result<std::vector<Card>> theirs = learn_remote_cards(local, leader, bridge, ours.local);
    if (!theirs) return theirs.error();

    const Team& team = local.local();
    Roster remote;
    for (const Card& card : *theirs) {
        const std::optional<PeerId> peer = peers.find(card.name);
        if (!peer) return Error{Fault::peer_failed, "the remote group has a member of an unconnected job"};
        if (const std::optional<int> rank = team.group().rank_of(*peer))
            return Error{
                Fault::invalid,
                fmt::format("local rank {} is in the remote group too; they must be disjoint", *rank)};
        remote.add(*peer, card.context);
    }
    std::vector<ContextId> contexts;
    contexts.reserve(ours.local.size());
    for (const Card& card : ours.local) contexts.push_back(card.context);
    return made(std::move(context), Team(&team.group(), team.rank(), mine.context, std::move(contexts)),
                remote.into_team(team.rank(), mine.context));
}

Made merge(Communicator& inter, bool high, const PeerTable& peers) {
    struct Vote {
        int high;
        ContextId context;
    };
    p2p::Context context = inter.messenger().open_context();
    const Vote mine{high, context.id()};
    Gathered<Vote> votes;
    if (const Result<> ran = run(plan_gathering(inter, mine, votes)); !ran) return ran.error();

    struct Side {
        const Group* group;
        const std::vector<Vote>* votes;
    };
    // Where both groups say the same, their first members' names decide.
    const auto precedence = [&](const Side& side) {
        const ProcessName first = peers.name((*side.group)[0]);
        return std::tuple(side.votes->front().high, first.job, first.rank);
    };
    Side sides[] = {{&inter.local().group(), &votes.local}, {&inter.peers().group(), &votes.remote}};
    if (precedence(sides[1]) < precedence(sides[0])) std::swap(sides[0], sides[1]);
    Roster all;
    for (const Side& side : sides)
        for (int rank = 0; rank < side.group->size(); ++rank)
            all.add((*side.group)[rank], (*side.votes)[rank].context);
    const int rank = all.rank_of(self_in(inter));
    return made(std::move(context), all.into_team(rank, mine.context));
}

}  // namespace hawser::comm
