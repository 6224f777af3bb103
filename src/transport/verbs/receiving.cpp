// What a connection makes of the segments that arrive, by the shared receive queue or by its ring.
#include "transport/verbs/module.hpp"
#include "transport/verbs/ring.hpp"

namespace hawser::transport::verbs {
namespace {

using Kind = Segment::Kind;

constexpr std::size_t activity_that_earns_a_ring = 16;

template <typename T>
std::optional<T> read_exactly(std::span<const std::byte> bytes) {
    return bytes.size() == sizeof(T) ? read_front<T>(bytes) : std::nullopt;
}

}  // namespace

void Connection::receive(const ibv_wc& report, std::byte* buffer) {
    if (report.status != IBV_WC_SUCCESS) return on_failure(device_.functions.wc_status_str(report.status));
    // This is passed on even after closing, since the writer has been told that its bytes arrived.
    if (report.opcode == IBV_WC_RECV_RDMA_WITH_IMM) {
        if (!pending()) module_.listener().on_notification(known_.peer, report.imm_data);
        return;
    }
    // What was written before this was sent has arrived by now.
    while (poll_ring()) continue;
    if (stage_ >= Stage::lingering) return;
    accept({buffer, report.byte_len});
    if (report.byte_len <= Ring::slot_bytes && ++ring_.activity >= activity_that_earns_a_ring && open() &&
        !has_ring())
        module_.on_busy(*this);
}

bool Connection::poll_ring() {
    if (!has_ring() || !open()) return false;
    Ring::Slot copy;
    const Bytes bytes =
        Ring::take(ring_.memory + Ring::offset_of(ring_.slots_read), segments_received_, copy);
    if (bytes.empty()) return false;
    ++ring_.slots_read;
    ++ring_.activity;
    accept(bytes);
    if (open() && static_cast<std::uint16_t>(ring_.slots_read - ring_.slots_reported) >= Ring::slots / 2 &&
        controls_.empty())
        send_control({Kind::ping});
    return true;
}

void Connection::accept(Bytes bytes) {
    const auto segment = read_front<Segment>(bytes);
    const bool whole = segment && segment->serial == segments_received_++ &&
                       bytes.size() == sizeof(Segment) + segment->head_bytes + segment->payload_bytes;
    if (!whole || !hear(*segment, bytes.subspan(sizeof(Segment), segment->head_bytes),
                        bytes.last(segment->payload_bytes)))
        on_failure("the peer sent a segment that makes no sense");
}

bool Connection::hear(const Segment& segment, Bytes head, Bytes payload) {
    if (pending()) return segment.kind == Kind::proof && hear_proof(payload);
    far_ring_.slots_read = segment.ring_slots_read;
    switch (segment.kind) {
        case Kind::data:
        case Kind::read_request: return hear_part(segment, head, payload);
        case Kind::taken: return hear_taken(segment.amount);
        case Kind::ring_granted:
            far_ring_.window = read_exactly<RemoteRegion>(payload);
            return far_ring_.window && far_ring_.window->bytes == Ring::bytes;
        case Kind::ring_recalled:
            far_ring_.window.reset();
            send_control({Kind::ring_returned});
            return true;
        case Kind::ring_returned: give_up_ring(); return true;
        case Kind::ping: return true;
        case Kind::proof: break;
    }
    return false;
}

bool Connection::hear_proof(Bytes payload) {
    const auto proof = read_exactly<job::Handshake::Message>(payload);
    if (!proof || !known_.handshake.hear(job::Handshake::Step::confirmation, *proof)) return false;
    stage_ = Stage::open;
    module_.offer(known_.peer, *this);
    return true;
}

bool Connection::hear_part(const Segment& segment, Bytes head, Bytes payload) {
    if (read_) return false;
    if (segment.kind == Kind::data)
        return arriving() ? continue_packet(payload) : begin_packet(head, segment.amount, payload);
    const auto wanted = read_exactly<ReadRequest>(payload);
    const std::size_t room = arriving() ? missing().size() : segment.amount;
    if (!wanted || wanted->bytes == 0 || wanted->bytes > room) return false;
    if (!arriving() && !begin_packet(head, segment.amount, {})) return false;
    if (!open()) return true;
    read_.emplace(Read{*wanted});
    pump();
    return true;
}

// Reads as much of the request as can be registered here, and then says how much that was.
bool Connection::send_read() {
    if (!read_ || read_->in_flight) return true;
    if (!has_room()) return false;
    const ReadRequest& wanted = read_->request;
    const Bytes rest = missing().first(wanted.bytes - read_->taken);
    Pin pin = device_.registry.pin_front(device_, rest, placed() ? wanted.around(rest, read_->taken) : rest);
    if (!pin) {
        end_read();
        return send_controls();
    }
    ibv_send_wr request{};
    request.opcode = IBV_WR_RDMA_READ;
    request.wr.rdma = {.remote_addr = wanted.address + read_->taken,
                       .rkey = static_cast<std::uint32_t>(wanted.key)};
    if (!post_lent(request, rest.first(pin.bytes()), pin.local_key(), Purpose::read)) return false;
    read_->in_flight = std::move(pin);
    return true;
}

void Connection::on_read() {
    const std::size_t bytes = std::exchange(read_->in_flight, {}).bytes();
    read_->taken += bytes;
    if (read_->taken == read_->request.bytes) {
        end_read();
        pump();  // The sender is told first, since delivering may take long.
    }
    count_arrived(bytes);
    if (read_) pump();
}

void Connection::end_read() {
    controls_.push_back({Kind::taken, static_cast<std::uint32_t>(read_->taken)});
    read_.reset();
}

}  // namespace hawser::transport::verbs
