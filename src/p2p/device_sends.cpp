// Sending from a device's memory. The receiver sees the same frames as from the host's. A send keeps its
// place in the channel's queue, and is busy while the piece that it needs next is still being copied.
#include "datatype/device_buffers.hpp"
#include "p2p/sender.hpp"

namespace hawser::p2p {

using route::Channel;
using route::Posting;
using transport::Moving;

namespace {

// What one send may have on its way to the receiver.
constexpr std::size_t most_lent_pieces = 16;

}  // namespace

// An eager send starts its copy now, so that the copies of a burst of sends overlap.
void Sender::begin_on_device(SendRequest& request) {
    if (request.buffer_.bytes == 0) {
        request.buffer_ = {};
        return;
    }
    DeviceSend& state = device_sends_[&request];
    if (request.buffer_.bytes > memory::StagingBlock::capacity && request.stage_ == Stage::eager)
        make_rendezvous(request, Uncredited::no);
    if (request.stage_ == Stage::eager) state.download.emplace(request.buffer_, 0, request.buffer_.bytes);
}

Posting Sender::issue_from_device(SendRequest& request, Channel& channel) {
    DeviceSend& state = device_sends_[&request];
    if (request.stage_ == Stage::put || request.stage_ == Stage::frames)
        return issue_pieces(request, state, channel);
    if (request.stage_ == Stage::eager && allowance_.with(channel.peer()) < cost_of(request.buffer_.bytes))
        starve(request, channel);
    if (request.stage_ == Stage::rts && !encloses_payload(request)) {
        state.download.reset();
        const auto exported =
            may_export(request, channel) ? datatype::export_buffer(request.buffer_) : std::nullopt;
        return exported ? send_rts(request, channel, {&*exported, sizeof *exported})
                        : issue_rts(request, channel);
    }

    // The message is one piece, which then stands in for the buffer.
    if (!state.download) state.download.emplace(request.buffer_, 0, request.buffer_.bytes);
    const datatype::StagedPiece* const piece = state.download->front();
    if (!piece) {
        progress_.poll_soon();
        return Posting::busy;
    }
    const datatype::Buffer on_device = std::exchange(request.buffer_, piece->buffer());
    const Posting posting = request.issue(channel);
    request.buffer_ = on_device;
    if (posting == Posting::done) state.download.reset();
    return posting;
}

// A mover that copies is one to the same host. The receiver may still decline, and ask for pieces.
bool Sender::may_export(const SendRequest& request, const Channel& channel) const {
    static_assert(sizeof(memory::Export) <= transport::indivisible_payload);
    return gpu_ipc_ && request.uncredited_ == Uncredited::no &&
           channel.mover_kind() == transport::MoverKind::copying;
}

void Sender::read_ahead(SendRequest& request) {
    device_sends_[&request].download.emplace(request.buffer_, 0, request.end_);
}

// Each piece is put or sent as frames by itself. In the stage `frames`, no mover has taken the one in hand.
Posting Sender::issue_pieces(SendRequest& request, DeviceSend& state, Channel& channel) {
    const datatype::StagedPiece* const piece =
        state.lent.size() < most_lent_pieces ? state.download->front(state.lent.empty()) : nullptr;
    if (!piece) {
        progress_.poll_soon();
        return Posting::busy;
    }
    transport::Move move = route::move_as<wire::Chunk>(request.receive_, piece->offset, piece->buffer());
    move.begin = request.next_ - piece->offset;
    if (request.stage_ == Stage::frames || !lend(request, state, channel, move)) {
        request.stage_ = Stage::frames;
        const Posting posting = channel.send_as_frames(move, bulk_turn_bytes);
        request.next_ = piece->offset + move.begin;
        if (posting != Posting::done) return posting;
        state.download->take();
    }
    request.next_ = move.offset + move.end;
    request.stage_ = Stage::put;
    if (!state.download->finished()) return Posting::partly;
    if (!state.lent.empty()) request.stage_ = Stage::posted;
    return Posting::done;
}

// Within a host the receiver was offered no key, and so has given none.
bool Sender::lend(SendRequest& request, DeviceSend& state, Channel& channel, transport::Move& move) {
    transport::Mover* const mover = channel.mover_for(route::Use::message, move.buffer);
    if (!mover || mover->kind() != transport::MoverKind::striping) return false;
    move.completion = {transport::Completion::Handler::to<&Sender::on_piece_returned>(*this),
                       lent_.make_room()};
    const Moving moving = mover->put(move);
    if (moving == Moving::refused) return false;
    datatype::StagedPiece piece = state.download->take();
    if (moving == Moving::posted) {
        state.lent.push_back({std::move(piece), &request, move.completion.id});
        lent_.add(channel.peer(), state.lent.back());
    }
    return true;
}

void Sender::on_piece_returned(PeerId peer, TransferId id) {
    const DeviceSend::Lent* const returned = lent_.find(peer, id);
    if (!returned) return;
    SendRequest& request = *returned->request;
    std::list<DeviceSend::Lent>& lent = device_sends_[&request].lent;
    lent_.remove(id);
    lent.remove_if([&](const DeviceSend::Lent& each) { return each.id == id; });
    if (lent.empty() && request.stage_ == Stage::posted) complete(request);
}

// Pieces are still lent only if the peer has failed, and then its transport has let go of them.
void Sender::end_on_device(SendRequest& request) {
    for (const DeviceSend::Lent& lent : device_sends_[&request].lent) lent_.remove(lent.id);
    device_sends_.erase(&request);
}

}  // namespace hawser::p2p
