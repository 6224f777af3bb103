#include "transport/ofi/connection.hpp"

#include "transport/ofi/module.hpp"

namespace hawser::transport::ofi {
namespace {

using namespace std::chrono_literals;

// A provider that connects again by itself may lose datagrams that it has reported as sent.
constexpr Duration longest_gap = 3s;
constexpr Duration test_interval = 500ms;
constexpr Duration rest_after_failed_rma = 10s;
constexpr std::size_t most_early_bytes = 64 << 20;

}  // namespace

Connection::Connection(Module& module, Contact& contact, std::uint64_t key, PeerId alias,
                       const RailIdentity& identity)
    : RailBase(identity, module.spares_),
      module_(module),
      outbox_(module.outbox_),
      contact_(contact),
      key_(key),
      alias_(alias),
      accesses_(module.services_, *module.device_, module.initiator_, contact) {
    if (identity.dialled_here) outbox_.send_control(contact_, joined(next_segment(Kind::opening)));
}

Segment Connection::next_segment(Kind kind) { return module_.segment(key_, alias_, kind, segments_sent_++); }

bool Connection::lends_bodies() const { return module_.device_->has_rma(); }

void Connection::send(const Packet& packet) {
    copy_bytes(outgoing_head_.data(), packet.head.data(), packet.head.size());
    unsent_ = {
        {outgoing_head_.data(), packet.head.size()}, packet.body, lends_bodies() ? packet.whole : Bytes()};
    next_kind_ = Kind::start;
    sending_ = true;
    cut();
    owes_idle_ |= sending_;
    if (sending_) module_.on_busy(*this);
}

bool Connection::cut() {
    bool moved = false;
    for (; owed_taken_ || (sending_ && !lent_); moved = true) {
        Buffer* const buffer = outbox_.take(contact_);
        if (!buffer) break;
        fill(*buffer);
        outbox_.send(*buffer);
    }
    return moved;
}

// With the next segment.
void Connection::fill(Buffer& buffer) {
    Segment segment = next_segment(Kind::taken);
    Bytes head;
    Bytes payload;
    std::optional<Loan> loan;
    if (owed_taken_) {
        segment.body_bytes = *std::exchange(owed_taken_, std::nullopt);
    } else {
        head = std::exchange(unsent_.head, {});
        segment.kind = std::exchange(next_kind_, Kind::more);
        segment.head_bytes = static_cast<std::uint8_t>(head.size());
        segment.body_bytes = static_cast<std::uint32_t>(unsent_.body.size());
        if (!unsent_.whole.empty() && unsent_.body.size() >= module_.smallest_read_)
            loan = lend(module_.device_->registry(), *module_.device_, unsent_.body, unsent_.whole);
        if (loan) {
            segment.kind = Kind::read_request;
            payload = std::as_bytes(std::span(&loan->request, 1));
            lent_ = std::move(loan->pin);
            next_test_ = {};
        } else {
            payload = unsent_.body.first(
                std::min(unsent_.body.size(), outbox_.buffer_bytes() - sizeof segment - head.size()));
            unsent_ = {{}, unsent_.body.subspan(payload.size())};
            sending_ = !unsent_.body.empty();
        }
    }
    std::memcpy(buffer.bytes, &segment, sizeof segment);
    copy_bytes(buffer.bytes + sizeof segment, head.data(), head.size());
    copy_bytes(buffer.bytes + sizeof segment + head.size(), payload.data(), payload.size());
    buffer.length = sizeof segment + head.size() + payload.size();
}

bool Connection::may_start_rma() const {
    return module_.initiator_.usable() &&
           (contact_.no_rma_until == Duration{} || module_.services_.clock.now() >= contact_.no_rma_until);
}

// A provider that stands on sockets could deliver a write long after its rail had failed and it had been sent
// again, and so undo a later one.
bool Connection::access(const RdmaAccess& access) {
    if (access.remote.family != family_number || access.remote.module != identity_.far_end || access.source ||
        (!access.reads && module_.on_sockets_) || !may_start_rma())
        return false;
    accesses_.add({access, {}});
    module_.on_busy(*this);
    return true;
}

bool Connection::resume() {
    bool moved = false;
    for (; const auto access = accesses_.take_ended(); moved = true) end_access(*access);
    if (closed_) return true;
    if (!accesses_.empty()) accesses_.advance();
    moved |= cut();
    if (lent_ || !accesses_.empty()) test_path();
    if (!idle() || !std::exchange(owes_idle_, false)) return moved;
    listener_->on_idle();
    return true;
}

// While RMA is awaited, nothing else may be sent that would show the path to have failed.
void Connection::test_path() {
    const Duration now = module_.services_.clock.now();
    if (now < next_test_) return;
    if (std::exchange(next_test_, now + test_interval) != Duration{}) send_if_free(Kind::ping);
}

// The outbox drops a control datagram if many are waiting, and that would leave a gap in the numbers.
void Connection::send_if_free(Kind kind) {
    if (!contact_.listed) outbox_.send_control(contact_, joined(next_segment(kind)));
}

// A body that could not be read is asked for again, as datagrams.
void Connection::end_access(const AccessQueue::Access& access) {
    if (access.error != 0) contact_.no_rma_until = module_.services_.clock.now() + rest_after_failed_rma;
    if (!access.for_packet)
        return access.error == 0 ? listener_->on_accessed()
                                 : fail(module_.device_->library().describe("RMA", access.error));
    reading_ = false;
    const std::size_t taken = access.error == 0 ? access.wanted.local.size() : 0;
    owed_taken_ = taken;
    cut();  // The sender is told first, since delivering may take long.
    count_arrived(taken);
}

bool Connection::hear_read_request(const Segment& segment, Bytes rest) {
    const auto request = read_front<ReadRequest>(rest.subspan(segment.head_bytes));
    const std::size_t room = arriving() ? missing().size() : segment.body_bytes;
    if (!request || request->bytes == 0 || request->bytes > room || owed_taken_) return false;
    if (!arriving() && !begin_packet(rest.first(segment.head_bytes), segment.body_bytes, {})) return false;
    if (closed_) return true;
    module_.on_busy(*this);
    reading_ = may_start_rma();
    const std::span<std::byte> target = missing().first(request->bytes);
    if (reading_)
        accesses_.add({{true, target, {request->address, request->key, family_number, 0}},
                       placed() ? request->around(target, 0) : Bytes(),
                       true});
    else
        owed_taken_ = 0;
    return true;
}

bool Connection::hear_taken(std::size_t bytes) {
    if (!lent_ || bytes > lent_.bytes()) return false;
    if (bytes < lent_.bytes()) unsent_.whole = {};
    lent_ = {};
    unsent_.body = unsent_.body.subspan(bytes);
    sending_ = !unsent_.body.empty();
    // At once, since the acknowledgement that follows may end the message.
    if (idle() && std::exchange(owes_idle_, false)) listener_->on_idle();
    return true;
}

// A read that the peer has begun may go on for a while, but its bytes reach nobody: the peer closes its rail
// before it takes the packet from another.
void Connection::close(Parting parting) {
    closed_ = true;
    listener_ = nullptr;
    const bool gentle = parting == Parting::gentle && !busy();
    accesses_.clear();
    if (lent_) std::exchange(lent_, {}).withdraw();
    if (!gentle) outbox_.write_off(contact_);
    if (!far_end_closed_)
        outbox_.send_control(contact_, joined(next_segment(gentle ? Kind::end : Kind::reset)));
    module_.on_closed(*this);
}

void Connection::fail(std::string_view reason) {
    if (closed_) return;
    if (listener_)
        listener_->on_error(reason);
    else
        close(Parting::abrupt);
}

void Connection::hear(const Segment& segment, Bytes rest) {
    if (segment.kind == Kind::reset) return hear_close();
    if (segment.number != segments_heard_) return keep(segment, rest);
    bool sensible = hear_in_order(segment, rest);
    while (sensible && !closed_ && !early_.empty()) {
        gap_began_ = module_.services_.clock.now();
        const auto next = early_.extract(segments_heard_);
        if (!next) break;
        early_bytes_ -= sizeof(Early) + next.mapped().rest.size();
        sensible = hear_in_order(next.mapped().segment, next.mapped().rest);
    }
    if (!sensible) fail("it carried a segment that makes no sense");
}

void Connection::hear_close() {
    far_end_closed_ = true;
    fail("closed by the other end");
}

// An early segment is copied, since the missing one may be waiting for this very buffer. A gap counts as a
// loss only if the peer goes on sending, because a silent peer may be stopped.
void Connection::keep(const Segment& segment, Bytes rest) {
    const Duration now = module_.services_.clock.now();
    if (early_.empty()) gap_began_ = now;
    early_bytes_ += sizeof(Early) + rest.size();
    if (now - gap_began_ >= longest_gap || early_bytes_ > most_early_bytes)
        return fail("a datagram was lost");
    early_.emplace(segment.number, Early{segment, {rest.begin(), rest.end()}});
}

bool Connection::hear_in_order(const Segment& segment, Bytes rest) {
    ++segments_heard_;
    if (started() == (segment.kind == Kind::opening) || segment.head_bytes > rest.size()) return false;
    switch (segment.kind) {
        case Kind::opening: module_.offer(peer(), *this); return true;
        case Kind::start:
            return begin_packet(rest.first(segment.head_bytes), segment.body_bytes,
                                rest.subspan(segment.head_bytes));
        case Kind::more: return !reading_ && continue_packet(rest);
        case Kind::read_request: return !reading_ && hear_read_request(segment, rest);
        case Kind::taken: return hear_taken(segment.body_bytes);
        case Kind::ping: send_if_free(Kind::pong); return true;
        case Kind::pong: return true;
        case Kind::end: hear_close(); return true;
        default: return false;
    }
}

}  // namespace hawser::transport::ofi
