#include "host/waker.hpp"

#include <sys/socket.h>
#include <sys/un.h>

namespace hawser::host {

Result<Waker> Waker::create(Mailbox& own, bool sleeps_often) {
    Descriptor socket(::socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
    if (!socket) return system_error("opening a wake-up socket");
    // Binding with no name makes the kernel pick an unused abstract one: see unix(7).
    const sockaddr unnamed{AF_UNIX, {}};
    socklen_t length = own.wake_address.size();
    if (bind(socket.get(), &unnamed, sizeof(sa_family_t)) != 0 ||
        getsockname(socket.get(), reinterpret_cast<sockaddr*>(own.wake_address.data()), &length) != 0)
        return system_error("naming a wake-up socket");
    own.wake_address_bytes = length;

    Waker waker(own, std::move(socket), sleeps_often ? Mailbox::needs_fence : 0U);
    waker.mark_awake();
    return waker;
}

void Waker::drain() const { recv(socket_.get(), nullptr, 0, 0); }

void Waker::mark_asleep(bool wants_space) const {
    // Pairs with the acquire in fence_and_wake_if(), which goes on to read our address.
    own_->attention.store(own_fence_ | Mailbox::asleep | (wants_space ? Mailbox::wants_space : 0U),
                          std::memory_order_release);
    std::atomic_thread_fence(std::memory_order_seq_cst);  // Pairs with the one in fence_and_wake_if().
}

void Waker::mark_awake() const { own_->attention.store(own_fence_, std::memory_order_relaxed); }

void Waker::fence_and_wake_if(Mailbox& peer, Mailbox::Attention reason) const {
    std::atomic_thread_fence(std::memory_order_seq_cst);  // Pairs with the one in mark_asleep().
    if ((peer.attention.load(std::memory_order_relaxed) & reason) == 0) return;
    // Of the writers that saw the mark, the one that clears it makes the system call.
    if ((peer.attention.fetch_and(Mailbox::needs_fence, std::memory_order_acquire) & Mailbox::asleep) == 0)
        return;
    // If this fails, the sleeper's own timeout wakes it.
    sendto(socket_.get(), nullptr, 0, MSG_NOSIGNAL,
           reinterpret_cast<const sockaddr*>(peer.wake_address.data()), peer.wake_address_bytes);
}

}  // namespace hawser::host
