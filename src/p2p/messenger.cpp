#include "p2p/messenger.hpp"

namespace hawser::p2p {

Messenger::Messenger(Services& services, route::Router& router)
    : services_(services),
      router_(router),
      sender_(services, router),
      receiver_(services, router, contexts_) {
    router.on_peer_failed(FunctionRef<void(PeerId)>::to<&Messenger::on_peer_failed>(*this));
}

void Messenger::on_peer_failed(PeerId peer) {
    sender_.on_peer_failed(peer);
    receiver_.on_peer_failed(peer);
}

}  // namespace hawser::p2p
