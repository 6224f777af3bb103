#include "rma/errands.hpp"

namespace hawser::rma {

Errands::Errands(route::Router& router) : router_(router) {
    router.handle<wire::Reply, &Errands::on_reply>(*this);
    router.handle<wire::Refusal, &Errands::on_refusal>(*this);
}

wire::ErrandId Errands::begin(PeerId target, Errand errand) {
    if (spare_.empty()) spare_.push_back(&storage_.emplace_back(errand));
    Errand& kept = *spare_.back() = std::move(errand);
    kept.id = running_.add(target, kept);
    spare_.pop_back();
    ++kept.backlog->errands;
    if (kept.request) kept.request->begin();
    return kept.id;
}

// Null unless the range lies within what an errand awaits.
Errands::Errand* Errands::awaiting(PeerId peer, const wire::Reply& reply, std::size_t bytes) const {
    Errand* errand = running_.find(peer, wire::unmarked(reply.errand));
    return errand && bytes <= errand->missing_bytes && reply.position <= errand->buffer.bytes - bytes
               ? errand
               : nullptr;
}

std::byte* Errands::place(PeerId peer, const wire::Reply& reply, std::size_t bytes) const {
    const Errand* errand = awaiting(peer, reply, bytes);
    return errand && !errand->layout ? errand->buffer.base + reply.position : nullptr;
}

void Errands::on_reply(PeerId peer, const wire::Reply& reply, Payload payload) {
    Errand* errand = awaiting(peer, reply, payload.size());
    if (!errand) return router_.reject(peer);
    if (errand->layout || payload.data() != errand->buffer.base + reply.position)
        errand->buffer.write(reply.position, payload.data(), payload.size());
    count_arrival(*errand, peer, payload.size());
}

void Errands::on_refusal(PeerId peer, const wire::Refusal& refusal, Payload) {
    Errand* errand = awaiting(peer, {refusal.errand, 0}, refusal.bytes);
    if (!errand) return router_.reject(peer);
    errand->fault = Fault::invalid;
    count_arrival(*errand, peer, refusal.bytes);
}

void Errands::on_delivered(PeerId peer, wire::ErrandId id) {
    if (Errand* errand = running_.find(peer, id)) end(*errand, peer);
}

void Errands::on_peer_failed(PeerId peer) {
    for (Errand* errand : running_.with(peer)) {
        errand->fault = Fault::peer_failed;
        end(*errand, peer);
    }
}

void Errands::count_arrival(Errand& errand, PeerId peer, std::size_t bytes) {
    if (errand.copied) errand.backlog->copied_bytes -= bytes;
    errand.missing_bytes -= bytes;
    if (errand.missing_bytes == 0) end(errand, peer);
}

void Errands::end(Errand& errand, PeerId peer) {
    running_.remove(errand.id);
    --errand.backlog->errands;
    errand.layout = nullptr;
    if (errand.request) {
        errand.request->outcome.fault = errand.fault;
        if (errand.fault == Fault::peer_failed) errand.request->outcome.failed_peer = peer;
        errand.request->finish();
    } else if (errand.fault != Fault::none) {
        errand.backlog->fault = errand.fault;
    }
    spare_.push_back(&errand);
}

}  // namespace hawser::rma
