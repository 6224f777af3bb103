#include "p2p/messenger.hpp"

#include <algorithm>

namespace hawser::p2p {

Messenger::Messenger(Services& services, route::Router& router, const PeerTable& peers)
    : services_(services),
      router_(router),
      sender_(services, router, contexts_, peers.size()),
      receiver_(services, router, contexts_, peers.size()),
      revoker_(services, router, contexts_, sender_, receiver_, peers.self()),
      waits_(services.progress),
      probe_(services, router, peers, waits_, FunctionRef<bool()>::to<&Budget::exhausted>(receiver_.budget()),
             FunctionRef<bool(const WaitGraph&)>::to<&Messenger::on_deadlock>(*this)),
      self_(peers.self()) {
    router.on_peer_failed(FunctionRef<void(PeerId)>::to<&Messenger::on_peer_failed>(*this));
}

void Messenger::on_peer_failed(PeerId peer) {
    sender_.on_peer_failed(peer);
    receiver_.on_peer_failed(peer);
    revoker_.on_peer_failed();
}

// Only the ranks that are stuck for want of credit here get more than the budget has.
bool Messenger::on_deadlock(const WaitGraph& deadlock) {
    const auto wants_credit = [&](const WaitReport::Need& need) {
        return std::any_of(need.begin(), need.end(), [&](const WaitReport::Edge& edge) {
            return edge.helper == self_ && edge.want == Want::credit;
        });
    };
    bool lent = false;
    for (const auto& [peer, report] : deadlock)
        if (std::any_of(report.needs.begin(), report.needs.end(), wants_credit))
            lent |= receiver_.budget().overdraw(peer);
    if (lent && !std::exchange(overdrawn_, true))
        services_.notify({NoticeId::over_budget,
                          "ranks were waiting for each other to receive, with no room left for early "
                          "messages; those now take as much memory as they need."});
    return lent;
}

}  // namespace hawser::p2p
