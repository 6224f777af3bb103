// Sleeping and waking without losing a wake-up. The sleeper marks itself, fences and looks again. A writer
// writes, and then reads the mark.
//
// Unless the writer fences too, it may read the old mark while its own store is still on the way out of its
// core, and then each has missed the other. That lasts well under a microsecond. So the sleeper keeps its
// mark and looks once more after a first, short nap: see Progress::sleep(). Where ranks sleep so often that
// such delays would show, writers fence.
#pragma once

#include "base/descriptor.hpp"
#include "host/mailbox.hpp"

namespace hawser::host {

class Waker {
public:
    // All of a host's ranks give the same `sleeps_often`.
    static Result<Waker> create(Mailbox& own, bool sleeps_often);

    // Readable after a wake-up, until drain(). A wake-up carries no data and grants nothing.
    int descriptor() const { return socket_.get(); }
    void drain() const;

    void mark_asleep(bool wants_space) const;
    void mark_awake() const;

    // The writer's side: whether it may skip the fence and the wake-up.
    static bool may_skip(const Mailbox& peer) {
        std::atomic_signal_fence(std::memory_order_seq_cst);
        return peer.attention.load(std::memory_order_relaxed) == 0;  // See the top of this file.
    }
    // For a writer that goes on to read a mark of its own making, in place of a peer's mailbox.
    void order_write_and_look() const {
        std::atomic_signal_fence(std::memory_order_seq_cst);
        if (own_fence_ != 0)
            std::atomic_thread_fence(std::memory_order_seq_cst);  // Pairs with mark_asleep().
    }

    // Called after writing something that `peer` may be waiting for.
    void wake_if(Mailbox& peer, Mailbox::Attention reason) const {
        if (!may_skip(peer)) [[unlikely]]
            fence_and_wake_if(peer, reason);
    }

private:
    Waker(Mailbox& own, Descriptor socket, std::uint32_t own_fence)
        : own_(&own), socket_(std::move(socket)), own_fence_(own_fence) {}

    [[gnu::noinline]] void fence_and_wake_if(Mailbox& peer, Mailbox::Attention reason) const;

    Mailbox* own_;
    Descriptor socket_;
    std::uint32_t own_fence_;  // needs_fence or 0.
};

}  // namespace hawser::host
