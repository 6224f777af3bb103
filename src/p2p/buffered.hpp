// Buffered sends. An attached buffer is a budget: the copies are on the heap, and only their total
// counts against it, so no order of completions can fragment it.
#pragma once

#include "datatype/packed_copy.hpp"
#include "p2p/detached.hpp"
#include "p2p/messenger.hpp"

namespace hawser::p2p {

class SendBuffer : public Counted {
    // A message that is still being sent, or a flush that waits for the messages before it.
    struct Queued : Link<> {
        const SendRequest* send = nullptr;
        Request* flush = nullptr;
    };

public:
    // It finishes once the messages that were buffered before its start have been sent.
    class Flush final : public Request {
    public:
        // With no buffer there is nothing to wait for.
        explicit Flush(SendBuffer* buffer) : buffer_(buffer) {}
        void start();
        void describe(Awaited& awaited) const;

    private:
        Ref<SendBuffer> buffer_;
        Queued place_;
    };

    explicit SendBuffer(std::size_t capacity) : room_(capacity) {}

    std::size_t room() const { return room_; }
    // Copies the message, for which there must be room, and starts to send the copy.
    void send(Messenger& messenger, DetachedRequests& detached, const Address& address,
              datatype::PackedCopy data);

private:
    class Copy;

    void finish_flushes();

    std::size_t room_;
    List<Queued> queue_;  // Oldest first. Its first entry is never a flush.
};

}  // namespace hawser::p2p
