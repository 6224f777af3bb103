#include "p2p/receiver.hpp"

#include <algorithm>

namespace hawser::p2p {

Receiver::Receiver(Services& services, route::Router& router, Contexts& contexts, std::size_t job_size)
    : router_(router),
      contexts_(contexts),
      services_(services),
      budget_(services, router, job_size, FunctionRef<void(Message&)>::to<&Receiver::fetch>(*this)) {
    contexts.on_closing(FunctionRef<void(Matcher&)>::to<&Receiver::on_closing>(*this));
    router.handle<wire::Eager, &Receiver::on_eager>(*this);
    router.handle<wire::EagerRest, &Receiver::on_eager_rest>(*this);
    router.handle<wire::Offer, &Receiver::on_offer>(*this);
    router.handle<wire::Chunk, &Receiver::on_chunk>(*this);
    router.on_bulk_arriving(decltype(transport::Inbox::place)::to<&Receiver::place_chunk>(*this));
    router.handle<wire::Placed, &Receiver::on_placed>(*this);
    router.handle<wire::Withdraw, &Receiver::on_withdraw>(*this);
}

Receiver::Inflow& Receiver::inflow(PeerId peer) {
    if (index_of(peer) >= inflows_.size()) inflows_.resize(index_of(peer) + 1);
    auto& found = inflows_[index_of(peer)];
    if (!found) found = std::make_unique<Inflow>();
    return *found;
}

void Receiver::start(ReceiveRequest& request, std::unique_ptr<Message> message,
                     const datatype::Buffer& buffer) {
    request.begin();
    request.buffer_ = buffer;
    adopt(request, std::move(message));
}

void Receiver::adopt(ReceiveRequest& request, std::unique_ptr<Message> message) {
    accept(request, message->offer.envelope, message->offer.bytes);
    if (message->eager()) {
        begin_eager(request, message->peer, message->payload());
        budget_.release(message->peer, message->offer.bytes);
    } else if (message->heir) {
        *message->heir = &request;
    } else {
        grant(request, message->peer, message->offer, message->payload());
    }
}

void Receiver::keep(Matcher& matcher, PeerId peer, const wire::Offer& offer, Payload payload) {
    const bool eager = offer.send == 0;
    auto message = std::make_unique<Message>(peer, offer, eager ? offer.bytes : payload.size());
    message->append(payload);
    if (eager && payload.size() < offer.bytes) {
        message->filled_through = &inflow(peer).message;
        *message->filled_through = message.get();
    }
    Message* kept = message.get();
    matcher.keep(std::move(message));
    if (offer.starved != Starved::no) budget_.on_starved(peer, offer, kept);
    services_.counters.add(Counter::messages_unexpected);
}

void Receiver::cancel(ReceiveRequest& request) {
    if (!request.linked()) return;
    contexts_.matcher(request.pattern_).unpost(request);
    request.finish_cancelled();
}

std::optional<Outcome> Receiver::probe(const Pattern& pattern) {
    if (const Message* message = contexts_.matcher(pattern).find_message(pattern)) {
        const wire::Offer& offer = message->offer;
        return Outcome{offer.envelope.source, offer.envelope.tag, offer.bytes, offer.bytes};
    }
    if (router_.failed(pattern.peer))
        return Outcome{.fault = Fault::peer_failed, .failed_peer = pattern.peer};
    return std::nullopt;
}

std::unique_ptr<Message> Receiver::claim(const Pattern& pattern) {
    Matcher& matcher = contexts_.matcher(pattern);
    Message* message = matcher.find_message(pattern);
    return message ? matcher.take(*message) : nullptr;
}

void Receiver::on_peer_failed(PeerId peer) {
    budget_.on_peer_failed(peer);
    if (ReceiveRequest* request = std::exchange(inflow(peer).request, nullptr)) request->fail(peer);
    for (ReceiveRequest* request : granted_.with(peer)) {
        granted_.remove(request->id_);
        request->fail(peer);
    }
    contexts_.for_each([&](Matcher& matcher) {
        for (ReceiveRequest* request : matcher.receives_from(peer)) {
            matcher.unpost(*request);
            request->fail(peer);
        }
    });
}

bool Receiver::idle() const {
    return granted_.empty() && std::none_of(inflows_.begin(), inflows_.end(),
                                            [](const auto& each) { return each && each->request; });
}

}  // namespace hawser::p2p
