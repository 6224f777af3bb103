#include "rma/passive.hpp"

namespace hawser::rma {

void LockServer::claim(int origin, LockWords& words, LockMode mode) {
    lock_requests_.emplace_back(origin, words, mode);
    run();
}

void LockServer::release(LockWords& words, LockMode mode) {
    words.release(mode);
    wake_claimants(words);
    if (!lock_requests_.empty()) run();
}

void LockServer::wake_claimants(const LockWords& words) const {
    if (!words.has_waiters()) return;
    for (const int rank : members_.local_ranks) members_.table.host()->wake(members_.targets[rank].member);
}

// True if it answered any. While some are left it runs in every poll, since a neighbour may unlock.
bool LockServer::run() {
    const std::size_t answered = lock_requests_.remove_if([&](LockRequest& lock_request) {
        const bool granted = lock_request.claim.advance();
        if (!granted && members_.lost == PeerId::none) return false;
        members_.signal(members_.targets[lock_request.origin], granted ? Signal::granted : Signal::denied);
        return true;
    });
    if (answered != 0) wake_claimants(members_.targets[members_.rank()].control->lock);
    if (!lock_requests_.empty()) members_.services.progress.defer(*this);
    return answered != 0;
}

void LockClient::ask_for_lock(Target& target, LockMode mode) {
    if (target.control) return;
    target.answer = Answer::awaited;
    members_.signal(target, Signal::lock, 0, mode);
}

// Whoever holds the lock may be the member that has failed, so any failure ends a wait for it.
Fault LockClient::await_lock(Target& target, LockMode mode) {
    const auto await_others = [&](auto&& done) {
        bool seen = false;  // Other threads may make it false again.
        members_.messenger().wait_until([&] { return seen = seen || done(); },
                                        [&](p2p::Awaited& awaited) { members_.describe_all(awaited); });
    };
    if (target.control) {
        Claim claim(target.control->lock, mode);
        if (!claim.granted()) {
            await_others([&] { return claim.advance() || members_.lost != PeerId::none; });
            if (!claim.granted()) return Fault::peer_failed;
            server_.wake_claimants(target.control->lock);
        }
    } else {
        await_others([&] { return target.answer != Answer::awaited || target.lost; });
        if (target.answer != Answer::granted) return Fault::peer_failed;
    }
    target.held = mode;
    return Fault::none;
}

// The signal that unlocks stands in for the one that flushes, but must not overtake a read or a move.
Fault LockClient::end_epochs(std::span<Target> targets) {
    Fault fault = Fault::none;
    for (Target& target : targets) {
        if (target.listed) keep_first(fault, origin_.await_answers(target, 0));
        if (target.held && !target.control) {
            target.asked = ++target.written;
            members_.signal(target, Signal::unlock, target.asked, *target.held);
        }
        origin_.ask_for_confirmation(target);
    }
    for (Target& target : targets) {
        if (target.listed || !target.control) keep_first(fault, origin_.await_answers(target, target.asked));
        if (target.held && target.control) server_.release(target.control->lock, *target.held);
        target.held.reset();
        target.access = Access::none;
    }
    origin_.synchronise();
    return fault;
}

Fault LockClient::lock(int rank, std::optional<LockMode> mode) {
    Target& target = members_.targets[rank];
    target.access = Access::locked;
    ++members_.epochs.locks;
    members_.epochs.fenced = false;
    if (!mode) return Fault::none;
    ask_for_lock(target, *mode);
    const Fault fault = await_lock(target, *mode);
    if (fault != Fault::none) unlock(rank);
    return fault;
}

Fault LockClient::unlock(int rank) {
    const Fault fault = end_epochs(std::span(&members_.targets[rank], 1));
    --members_.epochs.locks;
    return fault;
}

Fault LockClient::lock_all(bool needed) {
    members_.epochs.locked_all = true;
    members_.epochs.fenced = false;
    if (!needed) return Fault::none;
    // A target that this process has never talked to is asked at its first access, so that none is connected
    // to in vain.
    for (Target& target : members_.targets)
        if (target.control || target.direct || members_.router.has_channel(target.peer))
            ask_for_lock(target, LockMode::everywhere);
        else
            target.access = Access::unclaimed;
    Fault fault = Fault::none;
    for (Target& target : members_.targets)
        if (target.access != Access::unclaimed) keep_first(fault, await_lock(target, LockMode::everywhere));
    if (fault != Fault::none) unlock_all();
    return fault;
}

// Any number of threads may wait here for one answer.
bool LockClient::claim_late(Target& target) {
    if (std::exchange(target.access, Access::claiming) == Access::unclaimed)
        ask_for_lock(target, LockMode::everywhere);
    if (await_lock(target, LockMode::everywhere) != Fault::none) return false;
    target.access = Access::none;
    return true;
}

Fault LockClient::unlock_all() {
    const Fault fault = end_epochs(members_.targets);
    members_.epochs.locked_all = false;
    return fault;
}

}  // namespace hawser::rma
