#include "observe/observer.hpp"

namespace hawser::observe {

job::Process name_of(const PeerTable& peers, PeerId peer) {
    if (peer == PeerId::none) return {};
    const ProcessName name = peers.name(peer);
    return {name.job, static_cast<int>(name.rank)};
}

void Observers::add(observe::Observer& observer, Follows follows) {
    all_.push_back(&observer);
    if (follows == Follows::calls) following_calls_.push_back(&observer);
}

void Observers::clear() {
    all_.clear();
    following_calls_.clear();
}

void Observers::on_send(const Address& address, std::size_t bytes) {
    tell_followers(&p2p::Observer::on_send, address, bytes);
}

void Observers::on_unexpected(const p2p::Message& message) {
    tell_followers(&p2p::Observer::on_unexpected, message);
}

void Observers::on_match(PeerId peer, const p2p::ReceiveRequest& receive, const p2p::Message* kept) {
    tell_followers(&p2p::Observer::on_match, peer, receive, kept);
}

void Observers::on_withdrawn(const p2p::Message& message) {
    tell_followers(&p2p::Observer::on_withdrawn, message);
}

void Observers::on_share(PeerId peer, std::size_t bytes) {
    tell_followers(&p2p::Observer::on_share, peer, bytes);
}

void Observers::on_wait(Condition done, Description describe, FunctionRef<void(Condition)> wait) {
    wait_within(0, done, describe, wait);
}

// Each observer's on_wait() encloses the next one's, so each can keep what it knows of the wait on the stack.
void Observers::wait_within(std::size_t first, Condition done, Description describe,
                            FunctionRef<void(Condition)> wait) {
    if (first == following_calls_.size()) return wait(done);
    following_calls_[first]->on_wait(
        done, describe, [&](Condition wrapped) { wait_within(first + 1, wrapped, describe, wait); });
}

}  // namespace hawser::observe
