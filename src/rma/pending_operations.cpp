#include "rma/pending_operations.hpp"

namespace hawser::rma {

PendingOperations::PendingOperations(Progress& progress, route::Router& router)
    : router_(router), device_(progress) {
    router.handle<wire::Reply, &PendingOperations::on_reply>(*this);
    router.place<wire::Reply, &PendingOperations::place>(*this);
    router.handle<wire::Refusal, &PendingOperations::on_refusal>(*this);
}

wire::PendingOperationId PendingOperations::begin(PeerId target, PendingOperation operation) {
    if (spare_.empty()) spare_.push_back(&storage_.emplace_back(operation));
    PendingOperation& kept = *spare_.back() = std::move(operation);
    kept.id = running_.add(target, kept);
    spare_.pop_back();
    ++kept.backlog->pending_operations;
    if (kept.request) kept.request->begin();
    return kept.id;
}

// Null unless the range lies within what a pending operation awaits.
PendingOperations::PendingOperation* PendingOperations::awaiting(PeerId peer, const wire::Reply& reply,
                                                                 std::size_t bytes) const {
    PendingOperation* operation = running_.find(peer, reply.pending_operation);
    return operation && bytes <= operation->missing_bytes && reply.position <= operation->buffer.bytes - bytes
               ? operation
               : nullptr;
}

std::byte* PendingOperations::place(PeerId peer, const wire::Reply& reply, std::size_t bytes) const {
    const PendingOperation* operation = awaiting(peer, reply, bytes);
    return operation ? transport::place_in(operation->buffer, reply.position) : nullptr;
}

void PendingOperations::on_reply(PeerId peer, const wire::Reply& reply, Payload payload) {
    PendingOperation* operation = awaiting(peer, reply, payload.size());
    if (!operation) return router_.reject(peer);
    if (operation->buffer.on_device())
        device_.write(operation->buffer, reply.position, payload);
    else if (payload.data() != transport::place_in(operation->buffer, reply.position))
        operation->buffer.receive(reply.position, payload.data(), payload.size());
    count_arrival(*operation, peer, payload.size());
}

void PendingOperations::on_refusal(PeerId peer, const wire::Refusal& refusal, Payload) {
    PendingOperation* operation = awaiting(peer, {refusal.pending_operation, 0}, refusal.bytes);
    if (!operation) return router_.reject(peer);
    operation->fault = Fault::invalid;
    count_arrival(*operation, peer, refusal.bytes);
}

void PendingOperations::on_moved(PeerId peer, wire::PendingOperationId id) {
    if (PendingOperation* operation = running_.find(peer, id)) end(*operation, peer);
}

void PendingOperations::on_get_refused(PeerId peer, wire::PendingOperationId id) {
    PendingOperation* operation = running_.find(peer, id);
    if (!operation) return;
    operation->read.pending_operation = id;
    router_.tell(router_.channel(peer), operation->read);
}

void PendingOperations::on_peer_failed(PeerId peer) {
    device_.drain();  // No write may outlast a call that reports the failure.
    for (PendingOperation* operation : running_.with(peer)) {
        operation->fault = Fault::peer_failed;
        end(*operation, peer);
    }
}

void PendingOperations::count_arrival(PendingOperation& operation, PeerId peer, std::size_t bytes) {
    if (operation.copied) operation.backlog->copied_bytes -= bytes;
    operation.missing_bytes -= bytes;
    if (operation.missing_bytes == 0) end(operation, peer);
}

void PendingOperations::end(PendingOperation& operation, PeerId peer) {
    running_.remove(operation.id);
    if (!operation.buffer.on_device()) return finish(operation, peer);
    device_.after_all([this, &operation, peer] { finish(operation, peer); });
}

void PendingOperations::finish(PendingOperation& operation, PeerId peer) {
    --operation.backlog->pending_operations;
    operation.layout = nullptr;
    if (operation.request) {
        operation.request->outcome.fault = operation.fault;
        if (operation.fault == Fault::peer_failed) operation.request->outcome.failed_peer = peer;
        operation.request->finish();
    } else if (operation.fault != Fault::none) {
        operation.backlog->fault = operation.fault;
    }
    spare_.push_back(&operation);
}

}  // namespace hawser::rma
