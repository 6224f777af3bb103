// The receiving side of the eager and rendezvous protocols.
#pragma once

#include <deque>
#include <optional>

#include "p2p/budget.hpp"
#include "p2p/contexts.hpp"
#include "p2p/device_receives.hpp"
#include "p2p/observer.hpp"
#include "p2p/transfers.hpp"
#include "route/router.hpp"

namespace hawser::p2p {

class Receiver final : private Task {
public:
    Receiver(Services& services, route::Router& router, Contexts& contexts, std::size_t job_size);

    void start(ReceiveRequest& request, const Pattern& pattern, const datatype::Buffer& buffer) {
        request.begin();
        // Field by field: these were only just made, and wider loads would stall.
        request.pattern_ = {pattern.peer, pattern.context, pattern.lane, pattern.source, pattern.tag};
        request.buffer_ = buffer.first(buffer.bytes);
        Matcher& matcher = contexts_.matcher(pattern);
        if (Message* message = matcher.find_message(pattern)) return adopt(request, matcher.take(*message));
        if (troubled_ && refuses(request)) [[unlikely]]
            return;
        matcher.post(request);
    }
    void start(ReceiveRequest& request, std::unique_ptr<Message> message, const datatype::Buffer& buffer);
    void cancel(ReceiveRequest& request);
    void refuse(ReceiveRequest& request, Refusal refusal);

    std::optional<Outcome> probe(const Pattern& pattern);
    std::unique_ptr<Message> claim(const Pattern& pattern);

    void on_peer_failed(PeerId peer);
    void forget(PeerId peer);
    // The lane has just been given its refusal.
    void on_refusing(Matcher& matcher, Refusal refusal);
    // Whether any peer has ever failed, or any lane been refused.
    bool troubled() const { return troubled_; }
    bool idle() const;

    // It changes the handler of eager messages, so that the usual one need not look for an observer.
    void observe(Observer* observer);

    Budget& budget() { return budget_; }
    route::Router& router() { return router_; }

private:
    using Payload = std::span<const std::byte>;

    // What is known of a peer that has sent more than single frames.
    struct Inflow {
        // Where its next EagerRest goes: at most one of the two, and nowhere if neither.
        ReceiveRequest* request = nullptr;
        Message* message = nullptr;
    };

    // Brings the payload of an uncredited message that no receive has matched yet.
    struct Fetch : Link<Fetch> {
        explicit Fetch(Receiver& owner) : receiver(owner) {
            request.on_done = decltype(request.on_done)::to<&Fetch::on_done>(*this);
        }
        void on_done(Request&);

        Receiver& receiver;
        ReceiveRequest request;
        PeerId peer = PeerId::none;
        std::unique_ptr<std::byte[]> payload;
        // Where the payload goes: at most one of the two, and nowhere if neither.
        Message* message = nullptr;
        ReceiveRequest* heir = nullptr;
    };

    [[gnu::noinline]] Inflow& inflow(PeerId peer);
    void fail_receives(PeerId peer);
    Refusal obstacle_to(const Pattern& pattern) const;
    [[gnu::noinline]] bool refuses(ReceiveRequest& request);
    void turn_away(PeerId peer, const wire::Rts& rts, Refusal refusal);
    static void accept(ReceiveRequest& request, const wire::Envelope& envelope, std::size_t bytes);
    [[gnu::noinline]] void adopt(ReceiveRequest& request, std::unique_ptr<Message> message);
    template <bool observed>
    [[gnu::noinline]] void keep(Matcher& matcher, PeerId peer, const wire::Rts& rts, Payload payload);
    template <bool observed>
    void on_eager(PeerId peer, const wire::Eager& eager, Payload payload);
    void on_eager_rest(PeerId peer, const wire::EagerRest&, Payload payload);
    void begin_eager(ReceiveRequest& request, PeerId peer, Payload payload);
    bool absorb(ReceiveRequest& request, Payload payload);
    void finish(ReceiveRequest& request);
    void fail(ReceiveRequest& request, PeerId peer);

    // In rendezvous.cpp.
    void on_rts(PeerId peer, const wire::Rts& rts, Payload payload);
    void on_chunk(PeerId peer, const wire::Chunk& chunk, Payload payload);
    std::byte* place_chunk(PeerId peer, const wire::Chunk& chunk, std::size_t bytes) const;
    ReceiveRequest* chunk_owner(PeerId peer, const wire::Chunk& chunk, std::size_t bytes) const;
    void on_put_done(PeerId peer, const wire::PutDone& done, Payload);
    void on_withdraw(PeerId peer, const wire::Withdraw& withdraw, Payload);
    [[gnu::noinline]] void clear_to_send(ReceiveRequest& request, PeerId peer, const wire::Rts& rts,
                                         Payload payload);
    void clear_nothing(route::Channel& channel, TransferId send);
    void on_get_complete(PeerId peer, TransferId id);
    void count_arrival(ReceiveRequest& request, std::size_t bytes);

    // In uncredited.cpp.
    void fetch(Message& message);
    void on_fetched(Fetch& fetch);
    void discard(PeerId peer, const wire::Rts& rts);
    void on_closing(Matcher& matcher);
    bool run() override;

    route::Router& router_;
    Contexts& contexts_;
    bool troubled_ = false;
    Observer* observer_ = nullptr;
    Services& services_;
    Budget budget_;
    std::unordered_map<PeerId, Inflow> inflows_;  // Messages point into it, so it must not move them.
    Transfers<ReceiveRequest> cleared_;
    std::deque<Fetch> fetches_;
    List<Fetch, Fetch> spare_fetches_;
    std::vector<std::pair<PeerId, wire::Rts>> unwanted_;
    DeviceReceives on_device_{services_.progress};
};

// Records the match. What does not fit the buffer is dropped.
inline void Receiver::accept(ReceiveRequest& request, const wire::Envelope& envelope, std::size_t bytes) {
    Outcome& outcome = request.outcome;
    outcome.source = envelope.source;
    outcome.tag = envelope.tag;
    outcome.bytes = outcome.offered = bytes;
    request.arrived_ = 0;
    if (bytes <= request.buffer_.bytes) [[likely]]
        return;
    outcome.bytes = request.buffer_.bytes;
    outcome.fault = Fault::truncated;
}

}  // namespace hawser::p2p
