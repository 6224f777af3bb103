#include "rma/replies.hpp"

namespace hawser::rma {
namespace {

using datatype::Buffer;
using route::Channel;
using route::Posting;

// After this much, a reply lets the progress loop read what is coming the other way.
constexpr std::size_t turn_bytes = 128 << 10;

}  // namespace

Posting Replies::Waiting::issue(Channel& channel) {
    if (!download) return channel.send_as_frames(move, turn_bytes);
    const datatype::StagedPiece* const piece = download->front();
    if (!piece) {
        owner.progress_.poll_soon();
        return Posting::busy;
    }
    auto part = route::move_as<wire::Reply>(move.name, piece->offset, piece->buffer());
    part.begin = move.begin - piece->offset;
    const Posting posting = channel.send_as_frames(part, turn_bytes);
    move.begin = piece->offset + part.begin;
    if (posting != Posting::done) return posting;
    download->take();
    return download->finished() ? Posting::done : Posting::partly;
}

Replies::Waiting& Replies::keep(const transport::Move& move) {
    const auto position = waiting_.emplace(waiting_.end(), *this, move);
    position->position = position;
    return *position;
}

void Replies::drop(Waiting& reply) {
    if (reply.readers) --*reply.readers;
    if (reply.move.completion.id != 0) moving_.remove(reply.move.completion.id);
    waiting_.erase(reply.position);
}

void Replies::send_copy(PeerId origin, wire::Reply header, Payload bytes) {
    Channel& channel = router_.channel(origin);
    auto move = route::move_as<wire::Reply>(header.pending_operation, header.position,
                                            Buffer(bytes.data(), bytes.size()));
    if (channel.clear() && channel.send_as_frames(move, turn_bytes) == Posting::done) return;
    Waiting& reply = keep(move);
    reply.copy.assign(bytes.begin(), bytes.end());
    reply.move.buffer = Buffer(reply.copy.data(), reply.copy.size());
    router_.post_bulk(channel, reply);
}

void Replies::send_from(PeerId origin, wire::PendingOperationId operation, const Buffer& source,
                        std::size_t& readers) {
    Channel& channel = router_.channel(origin);
    auto move = route::move_as<wire::Reply>(operation, 0, source);
    const bool staged = source.on_device();
    transport::Mover* const mover = staged ? nullptr : channel.mover_for(route::Use::reply, source);
    if (!staged && !mover && channel.clear() && channel.send_as_frames(move, turn_bytes) == Posting::done)
        return;
    Waiting& reply = keep(move);
    reply.layout = source.layout();
    reply.readers = &++readers;
    if (staged) reply.download.emplace(source, 0, source.bytes);
    if (mover) {
        reply.move.completion = {transport::Completion::Handler::to<&Replies::on_moved>(*this),
                                 moving_.add(origin, reply)};
        const transport::Moving moving = mover->put(reply.move);
        if (moving == transport::Moving::done) drop(reply);
        if (moving != transport::Moving::refused) return;
    }
    router_.post_bulk(channel, reply);
}

void Replies::on_moved(PeerId peer, p2p::TransferId id) {
    if (Waiting* reply = moving_.find(peer, id)) drop(*reply);
}

void Replies::on_peer_failed(PeerId peer) {
    for (Waiting* reply : moving_.with(peer)) drop(*reply);
}

}  // namespace hawser::rma
