#include "p2p/sender.hpp"

#include <algorithm>

namespace hawser::p2p {

using route::Channel;
using route::Posting;
using transport::Moving;

Sender::Sender(Services& services, route::Router& router, const Contexts& contexts, std::size_t job_size)
    : router_(router),
      counters_(services.counters),
      progress_(services.progress),
      allowance_(router, opening_credit(services.settings, job_size)),
      immediate_below_(std::min({services.settings.eager_limit, services.settings.network_eager_limit,
                                 transport::indivisible_payload}) +
                       1),
      unchecked_below_(immediate_below_),
      contexts_(contexts),
      gpu_ipc_(services.settings.gpu_ipc) {
    router.handle<wire::Cts, &Sender::on_cts>(*this);
    router.handle<wire::Withdrawn, &Sender::on_withdrawn>(*this);
}

void Sender::start(SendRequest& request, const Address& address, const datatype::Buffer& buffer,
                   SendMode mode) {
    const std::size_t limit = whole_or_fatal([&] { return router_.channel(address.peer).eager_limit(); });
    const bool eager = mode == SendMode::standard && buffer.bytes <= limit;
    const bool uncredited = eager && allowance_.with(address.peer) < cost_of(buffer.bytes);
    if (uncredited) [[unlikely]]
        look_for_credit();
    if (!eager || uncredited) rendezvous_.make_room();
    whole_or_fatal([&] { post(request, address, buffer, eager); });
}

// From here on the peer may know of the send, so it cannot be taken back.
void Sender::post(SendRequest& request, const Address& address, const datatype::Buffer& buffer, bool eager) {
    request.begin();
    if (const Refusal refusal = refusal_of(address)) [[unlikely]]
        return request.refuse(refusal);
    if (observer_) [[unlikely]]
        observer_->on_send(address, buffer.bytes);
    request.sender_ = this;
    request.address_ = address;
    request.buffer_ = buffer;
    request.stage_ = Stage::eager;
    request.next_ = 0;
    request.id_ = 0;
    if (!eager) make_rendezvous(request, Uncredited::no);
    if (buffer.on_device()) [[unlikely]]
        begin_on_device(request);
    router_.post(router_.channel(address.peer), request);
}

// A rank that only sends has no other cause to read what has come for it. Collectives that this
// polling advances do not poll in their turn, or there would be no bound on the depth.
void Sender::look_for_credit() {
    if (std::exchange(looking_for_credit_, true)) return;
    progress_.catch_up();
    looking_for_credit_ = false;
}

void Sender::make_rendezvous(SendRequest& request, Uncredited uncredited) {
    request.stage_ = Stage::rts;
    request.uncredited_ = uncredited;
    request.id_ = rendezvous_.add(request.address_.peer, request);
    if (ContextState* context = contexts_.find(request.address_.own_context))
        context->rendezvous_sends.push_back(request);
    counters_.add(Counter::sends_rendezvous);
}

void Sender::starve(SendRequest& request, const Channel& channel) {
    make_rendezvous(request, allowance_.note_uncredited(channel.peer()));
    counters_.add(Counter::sends_starved);
}

// Credit is asked for only when a send's turn comes, and spent only once it is on its way.
Posting Sender::issue_first(SendRequest& request, Channel& channel) {
    Credit& credit = allowance_.with(channel.peer());
    const Credit cost = cost_of(request.buffer_.bytes);
    if (credit < cost) [[unlikely]] {
        starve(request, channel);
        return issue_rts(request, channel);
    }
    const Posting posting = issue_eager(request, channel);
    if (posting == Posting::busy) return posting;
    credit -= cost;
    counters_.add(Counter::sends_eager);
    return posting;
}

Posting SendRequest::issue(Channel& channel) {
    if (buffer_.on_device()) [[unlikely]]
        return sender_->issue_from_device(*this, channel);
    if (stage_ == Stage::eager) return sender_->issue_first(*this, channel);
    if (id_ == 0) return Sender::issue_eager(*this, channel);
    return stage_ == Stage::rts ? Sender::issue_rts(*this, channel) : sender_->issue_payload(*this, channel);
}

void SendRequest::issued() {
    if (stage_ != Stage::awaiting_cts && stage_ != Stage::posted) sender_->complete(*this);
}

void SendRequest::abandon() {
    sender_->retire(*this);
    fail(address_.peer);
}

Posting Sender::issue_eager(SendRequest& request, Channel& channel) {
    const datatype::Buffer& buffer = request.buffer_;
    const auto fill = [&](std::byte* to, std::size_t bytes) {
        channel.stage(to, buffer, request.next_, bytes);
    };
    const wire::Eager first{wire::Envelope::of(request.address_), static_cast<std::uint32_t>(buffer.bytes)};
    for (Posting so_far = Posting::busy;; so_far = Posting::partly) {
        const auto sent = request.stage_ == Stage::eager
                              ? channel.send(first, buffer.bytes, fill)
                              : channel.send(wire::EagerRest{}, buffer.bytes - request.next_, fill);
        if (!sent) return so_far;
        request.stage_ = Stage::eager_rest;
        request.next_ += *sent;
        if (request.next_ == buffer.bytes) return Posting::done;
    }
}

// Whether its RTS has the whole message.
bool Sender::encloses_payload(const SendRequest& request) {
    return request.buffer_.bytes <=
           (request.uncredited_ == Uncredited::no ? transport::indivisible_payload : wire::free_payload);
}

Posting Sender::issue_rts(SendRequest& request, Channel& channel) {
    const datatype::Buffer& buffer = request.buffer_;
    transport::Mover* const mover = channel.mover_for(route::Use::message, buffer);
    const transport::Key key = mover ? mover->offer(buffer) : transport::Key{};
    return send_rts(request, channel,
                    encloses_payload(request) ? buffer : datatype::Buffer(&key, sizeof key));
}

Posting Sender::send_rts(SendRequest& request, Channel& channel, const datatype::Buffer& payload) {
    const wire::Rts rts{wire::Envelope::of(request.address_), request.uncredited_, request.buffer_.bytes,
                        request.id_};
    if (!channel.send(rts, payload.bytes,
                      [&](std::byte* to, std::size_t bytes) { payload.read(0, to, bytes); }))
        return Posting::busy;
    request.stage_ = Stage::awaiting_cts;
    return Posting::done;
}

void Sender::on_cts(PeerId peer, const wire::Cts& cts, Payload) {
    SendRequest* request = rendezvous_.find(peer, cts.send);
    if (!request || request->stage_ != Stage::awaiting_cts || cts.bytes > request->buffer_.bytes)
        return router_.reject(peer);
    if (cts.bytes == 0) return complete(*request);
    request->stage_ = Stage::put;
    request->next_ = 0;
    request->end_ = cts.bytes;
    request->receive_ = cts.receive;
    request->target_ = cts.key;
    if (request->buffer_.on_device()) read_ahead(*request);
    router_.post_bulk(router_.channel(peer), *request);
}

// Puts the range that the receiver asked for, or else sends it as frames.
Posting Sender::issue_payload(SendRequest& request, Channel& channel) {
    transport::Move move = route::move_as<wire::Chunk>(request.receive_, 0, request.buffer_);
    move.begin = request.next_;
    move.end = request.end_;
    move.key = request.target_;
    move.completion = {transport::Completion::Handler::to<&Sender::on_put_complete>(*this), request.id_};
    if (request.stage_ == Stage::put) {
        transport::Mover* const mover = channel.mover_for(route::Use::message, move.buffer);
        switch (mover ? mover->put(move) : Moving::refused) {
            case Moving::posted: request.stage_ = Stage::posted; return Posting::done;
            case Moving::done: request.stage_ = Stage::put_done; break;
            case Moving::refused: request.stage_ = Stage::frames; break;
        }
    }
    if (request.stage_ == Stage::put_done)
        return channel.send(wire::PutDone{move.name, move.end - move.begin});
    const Posting posting = channel.send_as_frames(move, bulk_turn_bytes);
    request.next_ = move.begin;
    return posting;
}

void Sender::on_put_complete(PeerId peer, TransferId id) {
    if (SendRequest* request = rendezvous_.find(peer, id)) complete(*request);
}

void Sender::complete(SendRequest& request) {
    retire(request);
    request.finish();
}

void Sender::cancel(SendRequest& request) {
    if (request.done()) return;
    if (request.stage_ == Stage::eager || request.stage_ == Stage::rts) {
        request.Outgoing::unlink();  // Still parked: the peer has seen nothing of it.
        end_unmatched(request);
    } else if (request.stage_ == Stage::awaiting_cts) {
        const wire::Withdraw withdraw{wire::Envelope::of(request.address_), 0, request.id_};
        whole_or_fatal([&] { router_.tell(router_.channel(request.address_.peer), withdraw); });
    }
}

void Sender::on_withdrawn(PeerId peer, const wire::Withdrawn& withdrawn, Payload) {
    SendRequest* request = rendezvous_.find(peer, withdrawn.send);
    if (!request || request->stage_ != Stage::awaiting_cts) return;
    if (withdrawn.fault == 0) return end_unmatched(*request);
    retire(*request);
    request->refuse({withdrawn.fault == static_cast<std::uint64_t>(Fault::revoked) ? Fault::revoked
                                                                                   : Fault::peer_failed});
}

Refusal Sender::refusal_of(const Address& address) const {
    return unchecked_below_ == 0 ? contexts_.refusal(address.own_context, address.lane) : Refusal{};
}

void Sender::end_unmatched(SendRequest& request) {
    retire(request);
    const Refusal refusal = refusal_of(request.address_);
    refusal ? request.refuse(refusal) : request.finish_cancelled();
}

// The receiver of an RTS must give it back: it may have matched, and be reading the buffer.
void Sender::on_refusing(ContextId context, Lane lane) {
    unchecked_below_ = 0;
    const List<SendRequest, ByContext>& sends = contexts_.find(context)->rendezvous_sends;
    for (SendRequest* next = sends.first(); next;) {
        SendRequest& request = *std::exchange(next, sends.after(*next));
        if (request.address_.lane == lane) cancel(request);
    }
}

void Sender::retire(SendRequest& request) {
    if (request.buffer_.on_device()) [[unlikely]]
        end_on_device(request);
    if (request.id_ == 0) return;
    rendezvous_.remove(request.id_);
    request.Link<ByContext>::unlink();
}

void Sender::forget(PeerId peer) {
    for (SendRequest* request : rendezvous_.with(peer)) {
        request->Outgoing::unlink();
        request->abandon();
    }
    allowance_.forget(peer);
}

}  // namespace hawser::p2p
