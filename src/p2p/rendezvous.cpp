// Receiving messages whose payload waits for its receive.
#include "p2p/receiver.hpp"

namespace hawser::p2p {

void Receiver::on_rts(PeerId peer, const wire::Rts& rts, Payload payload) {
    const wire::Envelope& envelope = rts.envelope;
    if (rts.uncredited != Uncredited::no && rts.bytes > UINT32_MAX) return router_.reject(peer);
    if (rts.send == 0 || (payload.size() != rts.bytes && payload.size() != sizeof(transport::Key) &&
                          payload.size() != sizeof(memory::Export)))
        return router_.reject(peer);
    Matcher* matcher = contexts_.find(envelope.context(), envelope.lane());
    if (!matcher) return discard(peer, rts);
    ReceiveRequest* request = matcher->take_receive(envelope.rank(), envelope.tag);
    if (!request) return keep<true>(*matcher, peer, rts, payload);
    accept(*request, envelope, rts.bytes);
    if (observer_) observer_->on_match(peer, *request, nullptr);
    if (rts.uncredited != Uncredited::no) budget_.on_uncredited(peer, rts, nullptr);
    clear_to_send(*request, peer, rts, payload);
}

void Receiver::clear_nothing(route::Channel& channel, TransferId send) {
    router_.tell(channel, wire::Cts{send, 0, 0, {}});
}

void Receiver::clear_to_send(ReceiveRequest& request, PeerId peer, const wire::Rts& rts, Payload payload) {
    route::Channel& channel = router_.channel(peer);
    const std::size_t bytes = request.outcome.bytes;
    if (payload.size() == rts.bytes || bytes == 0) {
        request.buffer_.on_device() ? on_device_.write(request, 0, payload.first(bytes))
                                    : request.buffer_.write(0, payload.data(), bytes);
        clear_nothing(channel, rts.send);
        return finish(request);
    }
    if (channel.failed()) return request.fail(peer);

    request.id_ = cleared_.add(peer, request);
    request.send_ = rts.send;
    const transport::Completion got{transport::Completion::Handler::to<&Receiver::on_get_complete>(*this),
                                    request.id_};
    if (payload.size() == sizeof(memory::Export)) [[unlikely]] {
        const auto exported = transport::read_front<memory::Export>(std::exchange(payload, {}));
        if (exported && on_device_.get(request, peer, *exported, got)) return;
    }
    const datatype::Buffer target = request.buffer_.first(bytes);
    const auto key = transport::read_front<transport::Key>(payload).value_or(transport::Key{});
    transport::Mover* const mover = key ? channel.mover_for(route::Use::message, target) : nullptr;
    const ContextState* const context = contexts_.find(rts.envelope.context());
    const SendRequest* const own = context ? context->rendezvous_sends.first() : nullptr;
    const transport::Plan plan =
        mover ? mover->plan(target, key, own && own->awaits_cts(bytes / 2)) : transport::Plan{};
    switch (plan.gets ? mover->get({.buffer = target, .key = key, .completion = got})
                      : transport::Moving::refused) {
        case transport::Moving::done: return got(peer);
        case transport::Moving::posted: return;
        case transport::Moving::refused:
            return router_.tell(channel, wire::Cts{rts.send, request.id_, bytes, plan.key});
    }
}

void Receiver::on_get_complete(PeerId peer, TransferId id) {
    ReceiveRequest* request = cleared_.find(peer, id);
    if (!request) return;
    clear_nothing(router_.channel(peer), request->send_);
    count_arrival(*request, request->outcome.bytes);
}

// Null unless the range lies within a transfer that has had its CTS.
ReceiveRequest* Receiver::chunk_owner(PeerId peer, const wire::Chunk& chunk, std::size_t bytes) const {
    ReceiveRequest* request = cleared_.find(peer, chunk.receive);
    const bool within =
        request && chunk.offset <= request->outcome.bytes && bytes <= request->outcome.bytes - chunk.offset;
    return within ? request : nullptr;
}

std::byte* Receiver::place_chunk(PeerId peer, const wire::Chunk& chunk, std::size_t bytes) const {
    const ReceiveRequest* request = chunk_owner(peer, chunk, bytes);
    return request ? transport::place_in(request->buffer_, chunk.offset) : nullptr;
}

void Receiver::on_chunk(PeerId peer, const wire::Chunk& chunk, Payload payload) {
    ReceiveRequest* request = chunk_owner(peer, chunk, payload.size());
    if (!request) return router_.reject(peer);
    if (request->buffer_.on_device())
        on_device_.write(*request, chunk.offset, payload);
    else
        transport::deposit(request->buffer_.first(request->outcome.bytes), chunk.offset, payload.data(),
                           payload.size());
    count_arrival(*request, payload.size());
}

void Receiver::on_put_done(PeerId peer, const wire::PutDone& done, Payload) {
    ReceiveRequest* request = cleared_.find(peer, done.receive);
    if (!request) return router_.reject(peer);
    count_arrival(*request, done.bytes);
}

void Receiver::count_arrival(ReceiveRequest& request, std::size_t bytes) {
    request.arrived_ += bytes;
    if (request.arrived_ < request.outcome.bytes) return;
    cleared_.remove(request.id_);
    finish(request);
}

void Receiver::on_withdraw(PeerId peer, const wire::Withdraw& withdraw, Payload) {
    if (Matcher* matcher = contexts_.find(withdraw.envelope.context(), withdraw.envelope.lane())) {
        Message* message = matcher->find_rts(peer, withdraw.send);
        if (!message || message->heir) return;
        if (observer_) observer_->on_withdrawn(*message);
        matcher->take(*message);
    }
    router_.tell(router_.channel(peer), wire::Withdrawn{withdraw.send, 0});
}

}  // namespace hawser::p2p
