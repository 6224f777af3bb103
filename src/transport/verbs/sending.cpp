// What a connection posts, in order of urgency: control segments, reads of bodies, RDMA accesses, then the
// packet. Whatever finds no room stays where it is, and is tried again after the next completion.

#include "transport/verbs/module.hpp"
#include "transport/verbs/ring.hpp"

namespace hawser::transport::verbs {
namespace {

using Kind = Segment::Kind;

// Below this, copying costs less than the round trip of a read request.
constexpr std::size_t smallest_read = 32 << 10;
// Every device can take a message this long.
constexpr std::size_t largest_access = 1 << 20;

}  // namespace

void Connection::send(const Packet& packet) {
    OutgoingPacket& outgoing =
        outgoing_.emplace(OutgoingPacket{{}, packet.head.size(), packet.body, packet.whole});
    copy_bytes(outgoing.head.data(), packet.head.data(), packet.head.size());
    pump();
    owes_idle_ |= !idle();
}

bool Connection::access(const RdmaAccess& access) {
    if (access.remote.family != family_number || access.remote.module != identity_.far_end) return false;
    unposted_accesses_.push_back(access);
    ++accesses_under_way_;
    pump();
    return true;
}

void Connection::send_control(Control control) {
    controls_.push_back(control);
    pump();
}

void Connection::pump() {
    if (stage_ == Stage::closed) return;
    const bool busy = !send_controls() || !send_read() || !send_accesses() || !send_packet();
    if (busy && !waited_) device_.services.counters.add(Counter::verbs_waits);
    waited_ = busy;
    // The rail may have become idle in a call that must raise no event.
    if (busy || (owes_idle_ && idle())) module_.on_waiting(*this);
    if (busy || last_is_signalled() || outgoing_) module_.on_working();
}

bool Connection::send_controls() {
    for (; !controls_.empty(); controls_.pop_front()) {
        const auto [kind, amount] = controls_.front();
        const RemoteRegion ring{reinterpret_cast<std::uintptr_t>(ring_.memory), device_.remote_key(),
                                Ring::bytes};
        job::Handshake::Message proof;
        Bytes payload;
        if (kind == Kind::ring_granted) payload = bytes_of(ring);
        if (kind == Kind::proof)
            payload = bytes_of(proof = known_.handshake.say(job::Handshake::Step::confirmation));
        if (!send_segment({0, kind, 0, 0, amount, 0}, {}, payload)) return false;
    }
    return true;
}

bool Connection::send_accesses() {
    while (!unposted_accesses_.empty()) {
        RdmaAccess& access = unposted_accesses_.front();
        const std::size_t bytes = has_room() ? send_part_of(access) : 0;
        if (bytes == 0) return false;
        device_.services.counters.add(Counter::bytes_sent_verbs, bytes);
        access.local = access.local.subspan(bytes);
        access.remote.address += bytes;
        if (access.local.empty()) unposted_accesses_.pop_front();
    }
    return true;
}

// Returns the length of the part, or 0 when it is busy. What is short, or cannot be registered, is copied.
std::size_t Connection::send_part_of(const RdmaAccess& access) {
    std::span<std::byte> part = access.local.first(std::min(access.local.size(), largest_access));
    Pin pin;
    if (!access.source && part.size() >= smallest_read) pin = device_.registry.pin_front(device_, part, part);
    if (!access.source) part = part.first(pin ? pin.bytes() : std::min(part.size(), segment_bytes_));
    const bool last = part.size() == access.local.size();
    const Purpose purpose = last ? Purpose::access : Purpose::none;
    ibv_send_wr request{};
    request.opcode = access.reads            ? IBV_WR_RDMA_READ
                     : last && access.source ? IBV_WR_RDMA_WRITE_WITH_IMM
                                             : IBV_WR_RDMA_WRITE;
    request.imm_data = access.notification;
    request.wr.rdma = {.remote_addr = access.remote.address,
                       .rkey = static_cast<std::uint32_t>(access.remote.key)};
    if (!access.source && !pin) {
        const bool posted = access.reads ? post_copied_read(request, part, purpose)
                                         : post_copy(request, {part}, false, purpose);
        return posted ? part.size() : 0;
    }
    const std::uint64_t key = pin ? pin.local_key() : access.source->local_key;
    if (!post_lent(request, part, key, purpose, std::move(pin))) return 0;
    if (part.size() >= smallest_read)
        device_.services.counters.add(Counter::verbs_zero_copy_bytes, part.size());
    return part.size();
}

bool Connection::send_packet() {
    while (outgoing_ && !outgoing_->readable) {
        OutgoingPacket& outgoing = *outgoing_;
        const Bytes rest = outgoing.body.subspan(outgoing.sent);
        if (outgoing.begun && rest.empty()) {
            outgoing_.reset();
            break;
        }
        const Bytes head(outgoing.head.data(), outgoing.begun ? 0 : outgoing.head_bytes);
        if (!outgoing.whole.empty() && rest.size() >= smallest_read) {
            if (!send_read_request(outgoing, head)) return false;
            continue;
        }
        const Bytes part = rest.first(std::min(rest.size(), segment_bytes_ - sizeof(Segment) - head.size()));
        if (!send_segment({0, Kind::data, 0, 0, static_cast<std::uint32_t>(outgoing.body.size()), 0}, head,
                          part))
            return false;
        outgoing.begun = true;
        outgoing.sent += part.size();
    }
    return true;
}

// While it is busy it holds no registration, which others may need.
bool Connection::send_read_request(OutgoingPacket& outgoing, Bytes head) {
    if (!has_room()) return false;
    auto loan = lend(device_.registry, device_, outgoing.body.subspan(outgoing.sent), outgoing.whole);
    if (!loan) {
        outgoing.whole = {};
        return true;
    }
    if (!send_segment({0, Kind::read_request, 0, 0, static_cast<std::uint32_t>(outgoing.body.size()), 0},
                      head, bytes_of(loan->request)))
        return false;
    outgoing.begun = true;
    outgoing.readable = std::move(loan->pin);
    stalled_ = false;
    return true;
}

bool Connection::hear_taken(std::size_t bytes) {
    if (!outgoing_ || !outgoing_->readable || bytes > outgoing_->readable.bytes()) return false;
    if (bytes < outgoing_->readable.bytes()) outgoing_->whole = {};
    outgoing_->readable = {};
    outgoing_->sent += bytes;
    device_.services.counters.add(Counter::bytes_sent_verbs, bytes);
    device_.services.counters.add(Counter::verbs_zero_copy_bytes, bytes);
    resume();
    return true;
}

bool Connection::send_segment(Segment segment, Bytes head, Bytes payload) {
    segment.serial = segments_sent_;
    segment.head_bytes = static_cast<std::uint8_t>(head.size());
    segment.ring_slots_read = ring_.slots_read;
    segment.payload_bytes = static_cast<std::uint32_t>(payload.size());
    const std::size_t bytes = sizeof segment + head.size() + payload.size();
    const auto slots_in_use = static_cast<std::uint16_t>(far_ring_.slots_written - far_ring_.slots_read);
    ibv_send_wr request{};
    if (far_ring_.window && bytes <= sizeof(Ring::Slot::contents) && slots_in_use < Ring::slots) {
        request.opcode = IBV_WR_RDMA_WRITE;
        request.wr.rdma = {
            .remote_addr = far_ring_.window->address + Ring::offset_of(far_ring_.slots_written),
            .rkey = far_ring_.window->key};
        Ring::Slot slot;
        if (!post_copy(request, {slot.fill({bytes_of(segment), head, payload})}, lingering())) return false;
        ++far_ring_.slots_written;
        device_.services.counters.add(Counter::verbs_ring_writes);
    } else {
        request.opcode = IBV_WR_SEND;
        if (!post_copy(request, {bytes_of(segment), head, payload}, lingering())) return false;
    }
    ++segments_sent_;
    ring_.slots_reported = ring_.slots_read;
    device_.services.counters.add(Counter::bytes_sent_verbs, bytes);
    return true;
}

}  // namespace hawser::transport::verbs
