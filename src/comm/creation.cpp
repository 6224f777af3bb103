#include "comm/creation.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "comm/exchange.hpp"
#include "group/sets.hpp"
#include "p2p/messenger.hpp"

namespace hawser::comm {
namespace {

// What each member tells the others when they split or merge.
struct SplitRequest {
    int colour;
    int key;
    ContextId context;
};

// A team in the making, whose members are ordered by key and then as they were added.
class TeamBuilder {
public:
    void add(const Group& group, const std::vector<SplitRequest>& requests, int colour,
             PeerFilter accepts = {}) {
        for (int rank = 0; rank < group.size(); ++rank)
            if (requests[rank].colour == colour && (!accepts || accepts(group[rank])))
                members_.emplace_back(requests[rank], group[rank]);
    }
    bool empty() const { return members_.empty(); }

    // If this process is not a member, its rank is taken to be `own_rank`.
    Team finish(PeerId self, ContextId own, int own_rank = 0) {
        std::ranges::stable_sort(members_, {}, [](const auto& member) { return member.first.key; });
        std::vector<PeerId> peers;
        std::vector<ContextId> contexts;
        for (const auto& [request, peer] : members_) {
            if (peer == self) own_rank = static_cast<int>(peers.size());
            peers.push_back(peer);
            contexts.push_back(request.context);
        }
        return {make_ref<Group>(std::move(peers)), own_rank, own, std::move(contexts)};
    }

private:
    std::vector<std::pair<SplitRequest, PeerId>> members_;
};

}  // namespace

Result<> check_size(std::int64_t ranks) {
    constexpr int most = 1 << p2p::rank_bits;
    if (ranks <= most) return {};
    return Error{Fault::invalid,
                 fmt::format("the communicator would have {} ranks; it may have {}", ranks, most)};
}

Made split(Communicator& parent, int colour, int key, PeerFilter accepts) {
    p2p::Context context = parent.messenger().open_context();
    const ContextId own = context.id();
    const auto requests = gather(parent, SplitRequest{colour, key, own});
    if (!requests) return requests.error();
    if (colour == no_colour) return {};

    TeamBuilder local;
    TeamBuilder remote;
    local.add(parent.local().group(), requests->local, colour, accepts);
    if (parent.inter()) remote.add(parent.peers().group(), requests->remote, colour, accepts);
    if (parent.inter() && remote.empty()) return {};
    const PeerId self = parent.local().group()[parent.local().rank()];
    Membership made{std::move(context), local.finish(self, own)};
    if (parent.inter()) made.remote = remote.finish(self, own, made.local.rank());
    return std::optional(std::move(made));
}

Made join_among(Communicator& parent, std::span<const int> ranks, int tag) {
    p2p::Context context = parent.messenger().open_context();
    const ContextId own = context.id();
    std::vector<ContextId> contexts(ranks.size());
    const Result<> ran =
        run(parent.collectives().allgather_among(ranks, tag, &own, contexts.data(), sizeof own));
    if (!ran) return ran.error();
    const auto rank = std::find(ranks.begin(), ranks.end(), parent.local().rank()) - ranks.begin();
    return std::optional(Membership{
        std::move(context),
        Team(selection_of(parent.local().group(), ranks), static_cast<int>(rank), own, std::move(contexts))});
}

Made merge(Communicator& inter, bool high, const PeerTable& peers) {
    if (const Result<> fits = check_size(inter.local().size() + inter.peers().size()); !fits)
        return fits.error();
    p2p::Context context = inter.messenger().open_context();
    const ContextId own = context.id();
    auto requests = gather(inter, SplitRequest{0, high, own});
    if (!requests) return requests.error();

    // Each group's first member speaks for it. Where both say the same, their names decide.
    const auto precedence = [&](const Team& team, const std::vector<SplitRequest>& given) {
        return std::pair(given.front().key, peers.name(team.group()[0]));
    };
    const bool second =
        precedence(inter.peers(), requests->remote) < precedence(inter.local(), requests->local);
    for (SplitRequest& request : requests->local) request.key = second;
    for (SplitRequest& request : requests->remote) request.key = !second;
    TeamBuilder all;
    all.add(inter.local().group(), requests->local, 0);
    all.add(inter.peers().group(), requests->remote, 0);
    return std::optional(Membership{std::move(context), all.finish(peers.self(), own)});
}

}  // namespace hawser::comm
