#include "comm/connection.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "job/wire.hpp"
#include "p2p/messenger.hpp"

namespace hawser::comm {
namespace {

// A member, as it is described to a group that may not know it.
struct Member {
    Introduction introduction{};
    ContextId context{};
    std::string error;  // Why it has no details to give.
};

struct Sides {
    std::vector<Member> ours;
    std::vector<Member> theirs;
};

Result<> swap_buffers(p2p::Messenger& messenger, const Bridge& bridge, const datatype::Buffer& sent,
                      const datatype::Buffer& received) {
    p2p::ReceiveRequest receive;
    p2p::SendRequest send;
    messenger.receive(receive, bridge.team.from(bridge.remote_leader, Lane::creation, bridge.tag), received);
    messenger.send(send, bridge.team.to(bridge.remote_leader, Lane::creation, bridge.tag), sent);
    messenger.wait(receive, bridge.team);
    messenger.wait(send);
    if (receive.outcome.fault != Fault::none) return exchange_error(receive.outcome);
    if (send.outcome.fault != Fault::none) return exchange_error(send.outcome);
    if (receive.outcome.bytes != received.bytes) return mismatch_error();
    return {};
}

Result<std::string> swap_across(p2p::Messenger& messenger, const Bridge& bridge, const std::string& ours) {
    using datatype::Buffer;
    const std::uint64_t our_length = ours.size();
    std::uint64_t their_length = 0;
    const Result<> counted = swap_buffers(messenger, bridge, Buffer(&our_length, sizeof our_length),
                                          Buffer(&their_length, sizeof their_length));
    if (!counted) return counted.error();
    if (their_length > longest_text) return mismatch_error();
    std::string theirs(their_length, '\0');
    const Result<> swapped = swap_buffers(messenger, bridge, Buffer(ours.data(), ours.size()),
                                          Buffer(theirs.data(), theirs.size()));
    if (!swapped) return swapped.error();
    return theirs;
}

// Without details, all members take the same number of bytes.
Result<std::vector<Member>> gather_members(Communicator& local, const Member& own, bool detailed) {
    std::string mine = job::encode(own);
    if (detailed) {
        const std::uint64_t length = mine.size();
        const auto lengths = gather(local, length);
        if (!lengths) return lengths.error();
        const std::uint64_t longest = std::ranges::max(lengths->local);
        if (longest > longest_text) return mismatch_error();
        mine.resize(longest);
    }
    std::vector<Member> members(local.local().size());
    std::string all(members.size() * mine.size(), '\0');
    if (const Result<> ran = run(local.collectives().allgather(mine.data(), all.data(), mine.size())); !ran)
        return ran.error();
    for (std::size_t rank = 0; rank < members.size(); ++rank)
        if (!job::WireReader(std::string_view(all).substr(rank * mine.size(), mine.size()))
                 .get(members[rank]))
            return mismatch_error();
    return members;
}

// If `remote_directory` is given, the members also tell how another job can reach them.
Result<Sides> describe_both(Communicator& local, int leader, Swap swap, Member own,
                            RemoteDirectory* remote_directory) {
    if (remote_directory) {
        auto details = remote_directory->own_details();
        if (details)
            own.introduction.details = std::move(*details);
        else
            own.error = details.error().message;
    }
    auto ours = gather_members(local, own, remote_directory != nullptr);
    if (!ours) return ours.error();
    const bool leads = local.local().rank() == leader;
    const auto bytes = broadcast(local, leader, leads ? swap(job::encode(*ours)) : std::string());
    if (!bytes) return bytes.error();
    auto theirs = job::decode<std::vector<Member>>(*bytes);
    if (!theirs || theirs->empty()) return mismatch_error();
    return Sides{std::move(*ours), std::move(*theirs)};
}

Result<> add_remote_peers(const Sides& sides, RemoteDirectory& remote_directory) {
    for (const std::vector<Member>* side : {&sides.ours, &sides.theirs})
        for (const Member& member : *side)
            if (!member.error.empty()) return Error{Fault::system, member.error};
    std::vector<Introduction> introductions;
    introductions.reserve(sides.theirs.size());
    for (const Member& member : sides.theirs) introductions.push_back(member.introduction);
    return remote_directory.learn(introductions);
}

std::vector<ContextId> contexts_of(const std::vector<Member>& members) {
    std::vector<ContextId> contexts;
    contexts.reserve(members.size());
    for (const Member& member : members) contexts.push_back(member.context);
    return contexts;
}

Made assemble(const Team& local, p2p::Context context, const Sides& sides, const PeerTable& peers) {
    std::vector<PeerId> remote;
    for (const Member& member : sides.theirs) {
        const std::optional<PeerId> peer = peers.find(member.introduction.name);
        if (!peer) return mismatch_error();
        if (const std::optional<int> rank = local.group().rank_of(*peer))
            return Error{
                Fault::invalid,
                fmt::format("local rank {} is in the remote group too; they must be disjoint", *rank)};
        remote.push_back(*peer);
    }
    const ContextId own = context.id();
    return std::optional(
        Membership{std::move(context), Team(&local.group(), local.rank(), own, contexts_of(sides.ours)),
                   Team(make_ref<Group>(std::move(remote)), local.rank(), own, contexts_of(sides.theirs))});
}

Member own_entry(const PeerTable& peers, ContextId context) {
    return {{peers.name(peers.self()), {}}, context, {}};
}

}  // namespace

Made connect(Communicator& local, int leader, const std::optional<Bridge>& bridge,
             RemoteDirectory& remote_directory) {
    const auto swap = [&](const std::string& ours) {
        return bridge ? swap_across(local.messenger(), *bridge, ours) : mismatch_error();
    };
    p2p::Context context = local.messenger().open_context();
    const Member own = own_entry(remote_directory.peers(), context.id());
    const auto sides = describe_both(local, leader, swap, own, nullptr);
    if (!sides) return sides.error();
    // All see the same here. A job that keeps to itself never opens a network for this.
    const auto is_foreign = [&](const Member& member) {
        return member.introduction.name.job != own.introduction.name.job;
    };
    if (std::ranges::any_of(sides->ours, is_foreign) || std::ranges::any_of(sides->theirs, is_foreign))
        return connect_by(local, leader, swap, remote_directory);
    return assemble(local.local(), std::move(context), *sides, remote_directory.peers());
}

Made connect_by(Communicator& local, int leader, Swap swap, RemoteDirectory& remote_directory) {
    p2p::Context context = local.messenger().open_context();
    const auto sides = describe_both(local, leader, swap, own_entry(remote_directory.peers(), context.id()),
                                     &remote_directory);
    if (!sides) return sides.error();
    if (const Result<> learnt = add_remote_peers(*sides, remote_directory); !learnt) return learnt.error();
    return assemble(local.local(), std::move(context), *sides, remote_directory.peers());
}

}  // namespace hawser::comm
