#include "p2p/receiver.hpp"

namespace hawser::p2p {

Receiver::Receiver(Services& services, route::Router& router, Contexts& contexts, std::size_t job_size)
    : router_(router),
      contexts_(contexts),
      services_(services),
      budget_(services, router, job_size, FunctionRef<void(Message&)>::to<&Receiver::fetch>(*this)) {
    contexts.on_closing(FunctionRef<void(Matcher&)>::to<&Receiver::on_closing>(*this));
    router.handle<wire::Eager, &Receiver::on_eager<false>>(*this);
    router.handle<wire::EagerRest, &Receiver::on_eager_rest>(*this);
    router.handle<wire::Rts, &Receiver::on_rts>(*this);
    router.handle<wire::Chunk, &Receiver::on_chunk>(*this);
    router.place<wire::Chunk, &Receiver::place_chunk>(*this);
    router.handle<wire::PutDone, &Receiver::on_put_done>(*this);
    router.handle<wire::Withdraw, &Receiver::on_withdraw>(*this);
}

Receiver::Inflow& Receiver::inflow(PeerId peer) { return inflows_[peer]; }

void Receiver::observe(Observer* observer) {
    observer_ = observer;
    if (observer) router_.handle<wire::Eager, &Receiver::on_eager<true>>(*this);
}

void Receiver::start(ReceiveRequest& request, std::unique_ptr<Message> message,
                     const datatype::Buffer& buffer) {
    request.begin();
    request.buffer_ = buffer;
    adopt(request, std::move(message));
}

// The message has left matching, so it would be lost if this were left half done.
void Receiver::adopt(ReceiveRequest& request, std::unique_ptr<Message> message) {
    budget_.on_received(*message);
    accept(request, message->rts.envelope, message->rts.bytes);
    whole_or_fatal([&] {
        if (observer_) [[unlikely]]
            observer_->on_match(message->peer, request, message.get());
        if (message->eager()) {
            begin_eager(request, message->peer, message->payload());
            budget_.release(message->peer, message->rts.bytes);
        } else if (message->heir) {
            *message->heir = &request;
        } else {
            clear_to_send(request, message->peer, message->rts, message->payload());
        }
    });
}

template <bool observed>
void Receiver::on_eager(PeerId peer, const wire::Eager& eager, Payload payload) {
    const wire::Envelope& envelope = eager.envelope;
    if (payload.size() > eager.bytes) [[unlikely]]
        return router_.reject(peer);
    Matcher* matcher = contexts_.find(envelope.context(), envelope.lane());
    if (!matcher) [[unlikely]]
        return budget_.release(peer, eager.bytes);
    ReceiveRequest* request = matcher->take_receive(envelope.rank(), envelope.tag);
    if (!request) return keep<observed>(*matcher, peer, {envelope, Uncredited::no, eager.bytes, 0}, payload);
    accept(*request, envelope, eager.bytes);
    if (observed && observer_) observer_->on_match(peer, *request, nullptr);
    begin_eager(*request, peer, payload);
    budget_.release(peer, eager.bytes);
}

void Receiver::begin_eager(ReceiveRequest& request, PeerId peer, Payload payload) {
    if (absorb(request, payload)) [[likely]]
        return;
    if (inflow(peer).request) router_.reject(peer);  // Its last message has not ended.
    if (router_.failed(peer)) return fail(request, peer);
    inflow(peer).request = &request;
}

void Receiver::on_eager_rest(PeerId peer, const wire::EagerRest&, Payload payload) {
    Inflow& from = inflow(peer);
    if (from.request) {
        if (absorb(*from.request, payload)) from.request = nullptr;
    } else if (Message* message = from.message) {
        const std::size_t missing = message->rts.bytes - message->payload().size();
        if (payload.size() > missing) return router_.reject(peer);
        message->append(payload);
        if (payload.size() < missing) return;
        from.message = nullptr;
        message->filled_through = nullptr;
    }
}

// Once the whole message has come, including any part that did not fit, it finishes the request and is true.
bool Receiver::absorb(ReceiveRequest& request, Payload payload) {
    const std::size_t offset = std::min(request.arrived_, request.outcome.bytes);
    const std::size_t kept = std::min(payload.size(), request.outcome.bytes - offset);
    request.arrived_ += payload.size();
    const bool whole = request.arrived_ >= request.outcome.offered;
    if (request.buffer_.on_device()) [[unlikely]] {
        on_device_.write(request, offset, payload.first(kept));
        if (whole) on_device_.finish(request);
        return whole;
    }
    request.buffer_.receive(offset, payload.data(), kept);
    if (whole) request.finish();
    return whole;
}

// For a receive that has matched, and so may have copies to a device under way.
void Receiver::finish(ReceiveRequest& request) {
    request.buffer_.on_device() ? on_device_.finish(request) : request.finish();
}

void Receiver::fail(ReceiveRequest& request, PeerId peer) {
    request.outcome.fault = Fault::peer_failed;
    request.outcome.failed_peer = peer;
    finish(request);
}

template <bool observed>
void Receiver::keep(Matcher& matcher, PeerId peer, const wire::Rts& rts, Payload payload) {
    if (troubled_)
        if (const Refusal refusal = contexts_.refusal(rts.envelope.context(), rts.envelope.lane()))
            return turn_away(peer, rts, refusal);
    const bool eager = rts.send == 0;
    const bool goes_on = eager && payload.size() < rts.bytes;
    if (goes_on && (inflow(peer).message || !budget_.could_have_granted(peer, rts.bytes)))
        return router_.reject(peer);
    auto message = std::make_unique<Message>(peer, rts, eager ? rts.bytes : payload.size());
    message->append(payload);
    message->kept_since = budget_.coarse_time();
    if (goes_on) {
        message->filled_through = &inflow(peer).message;
        *message->filled_through = message.get();
    }
    Message* kept = message.get();
    matcher.keep(std::move(message));
    if (observed && observer_) observer_->on_unexpected(*kept);
    if (rts.uncredited != Uncredited::no) budget_.on_uncredited(peer, rts, kept);
    services_.counters.add(Counter::messages_unexpected);
}
template void Receiver::keep<true>(Matcher&, PeerId, const wire::Rts&, Payload);

void Receiver::cancel(ReceiveRequest& request) {
    if (!request.linked()) return;
    contexts_.matcher(request.pattern_).unpost(request);
    request.finish_cancelled();
}

void Receiver::refuse(ReceiveRequest& request, Refusal refusal) {
    contexts_.matcher(request.pattern_).unpost(request);
    request.refuse(refusal);
}

std::optional<Outcome> Receiver::probe(const Pattern& pattern) {
    if (const Message* message = contexts_.matcher(pattern).find_message(pattern)) {
        const wire::Rts& rts = message->rts;
        return Outcome{rts.envelope.source, rts.envelope.tag, rts.bytes, rts.bytes};
    }
    if (const Refusal obstacle = troubled_ ? obstacle_to(pattern) : Refusal{}) return obstacle.outcome();
    return std::nullopt;
}

std::unique_ptr<Message> Receiver::claim(const Pattern& pattern) {
    Matcher& matcher = contexts_.matcher(pattern);
    Message* message = matcher.find_message(pattern);
    return message ? matcher.take(*message) : nullptr;
}

Refusal Receiver::obstacle_to(const Pattern& pattern) const {
    if (const Refusal refusal = contexts_.refusal(pattern.context, pattern.lane)) return refusal;
    return router_.failed(pattern.peer) ? Refusal{Fault::peer_failed, pattern.peer} : Refusal{};
}

// Ends a receive that nothing can come for.
bool Receiver::refuses(ReceiveRequest& request) {
    const Refusal obstacle = obstacle_to(request.pattern_);
    if (obstacle) request.refuse(obstacle);
    return static_cast<bool>(obstacle);
}

void Receiver::turn_away(PeerId peer, const wire::Rts& rts, Refusal refusal) {
    if (rts.send == 0 || rts.uncredited != Uncredited::no) return discard(peer, rts);
    router_.tell(router_.channel(peer), wire::Withdrawn{rts.send, static_cast<std::uint64_t>(refusal.fault)});
}

// What has matched is left to finish, since its sender may be writing into the buffer.
void Receiver::on_refusing(Matcher& matcher, Refusal refusal) {
    troubled_ = true;
    while (Message* message = matcher.find_message(Matcher::everything)) {
        if (!message->heir) turn_away(message->peer, message->rts, refusal);
        matcher.take(*message);
    }
    for (ReceiveRequest* request : matcher.receives()) refuse(*request, refusal);
}

// What the peer had sent can still be received.
void Receiver::on_peer_failed(PeerId peer) {
    troubled_ = true;
    fail_receives(peer);
    budget_.forget(peer);
}

void Receiver::forget(PeerId peer) {
    fail_receives(peer);
    contexts_.for_each([&](ContextId, ContextState& context) {
        for (Matcher& matcher : context.lanes)
            for (Message* message : matcher.messages_from(peer)) matcher.take(*message);
    });
    std::erase_if(unwanted_, [&](const auto& each) { return each.first == peer; });
    if (Message* claimed = inflow(peer).message) claimed->filled_through = nullptr;
    inflow(peer) = {};
    budget_.forget(peer);
}

void Receiver::fail_receives(PeerId peer) {
    if (ReceiveRequest* request = std::exchange(inflow(peer).request, nullptr)) fail(*request, peer);
    for (ReceiveRequest* request : cleared_.with(peer)) {
        cleared_.remove(request->id_);
        fail(*request, peer);
    }
    contexts_.for_each([&](ContextId, ContextState& context) {
        for (const Matcher& matcher : context.lanes)
            for (ReceiveRequest* request : matcher.receives())
                if (request->pattern_.peer == peer) refuse(*request, {Fault::peer_failed, peer});
    });
}

bool Receiver::idle() const {
    return cleared_.empty() && on_device_.idle() &&
           std::ranges::none_of(inflows_, [](const auto& each) { return each.second.request; });
}

}  // namespace hawser::p2p
