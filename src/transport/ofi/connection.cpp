#include "transport/ofi/connection.hpp"

#include <algorithm>
#include <utility>

namespace hawser::transport::ofi {
namespace {

using namespace std::chrono_literals;

// A provider that connects again by itself may lose datagrams that it has reported as sent.
constexpr Duration longest_gap = 3s;
constexpr std::size_t most_early_bytes = 64 << 20;

}  // namespace

Connection::Connection(ConnectionOwner& owner, Outbox& outbox, Contact& contact, const Clock& clock,
                       const Terms& terms)
    : owner_(owner), outbox_(outbox), contact_(contact), clock_(clock), terms_(terms) {
    if (terms.identity.dialled_here) outbox_.send_note(contact_, joined(next_segment(Kind::opening)));
}

Segment Connection::next_segment(Kind kind) {
    return {terms_.key, terms_.alias, segments_sent_++, 0, 0, kind, 0};
}

void Connection::send(const Packet& packet) {
    copy_bytes(outgoing_head_.data(), packet.head.data(), packet.head.size());
    unsent_ = {{outgoing_head_.data(), packet.head.size()}, packet.body};
    next_kind_ = Kind::start;
    sending_ = true;
    cut();
    if (sending_) owner_.on_busy(*this);
}

bool Connection::cut() {
    bool moved = false;
    while (Buffer* buffer = sending_ ? outbox_.take(contact_) : nullptr) {
        Segment segment = next_segment(std::exchange(next_kind_, Kind::more));
        const Bytes head = std::exchange(unsent_.head, {});
        segment.head_bytes = static_cast<std::uint16_t>(head.size());
        segment.body_bytes = static_cast<std::uint32_t>(unsent_.body.size());
        const std::size_t before_body = sizeof segment + head.size();
        const std::size_t part = std::min(unsent_.body.size(), outbox_.buffer_bytes() - before_body);
        std::memcpy(buffer->bytes, &segment, sizeof segment);
        copy_bytes(buffer->bytes + sizeof segment, head.data(), head.size());
        copy_bytes(buffer->bytes + before_body, unsent_.body.data(), part);
        buffer->length = before_body + part;
        unsent_.body = unsent_.body.subspan(part);
        sending_ = !unsent_.body.empty();
        outbox_.send(*buffer);
        moved = true;
    }
    return moved;
}

bool Connection::resume() {
    if (closed_) return false;
    const bool moved = cut();
    if (sending_)
        owner_.on_busy(*this);
    else
        listener_->on_idle();
    return moved;
}

void Connection::close(Parting parting) {
    closed_ = true;
    const bool gentle = parting == Parting::gentle && idle();
    if (!gentle) outbox_.write_off(contact_);
    if (!far_end_closed_) outbox_.send_note(contact_, joined(next_segment(gentle ? Kind::end : Kind::reset)));
    owner_.on_closed(*this);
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
        gap_began_ = clock_.now();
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

// Copied, since what is missing may be waiting for this very buffer. Only a peer that goes on sending
// shows that a gap is a loss: the other kind may be stopped.
void Connection::keep(const Segment& segment, Bytes rest) {
    const Duration now = clock_.now();
    if (early_.empty()) gap_began_ = now;
    early_bytes_ += sizeof(Early) + rest.size();
    if (now - gap_began_ >= longest_gap || early_bytes_ > most_early_bytes)
        return fail("a datagram was lost");
    early_.emplace(segment.number, Early{segment, {rest.begin(), rest.end()}});
}

bool Connection::hear_in_order(const Segment& segment, Bytes rest) {
    ++segments_heard_;
    if (started() == (segment.kind == Kind::opening)) return false;
    switch (segment.kind) {
        case Kind::opening: owner_.on_proved(*this); return true;
        case Kind::start: return hear_start(segment, rest);
        case Kind::more: return hear_more(rest);
        case Kind::end: hear_close(); return true;
        default: return false;
    }
}

bool Connection::hear_start(const Segment& segment, Bytes rest) {
    if (!body_.empty() || segment.head_bytes > std::min(largest_packet_head, rest.size()) ||
        segment.body_bytes > largest_packet_body)
        return false;
    const Bytes head = rest.first(segment.head_bytes);
    const Bytes part = rest.subspan(head.size());
    if (part.size() == segment.body_bytes) {
        listener_->on_packet({head, part});
        return true;
    }
    std::byte* place = listener_->place(head, segment.body_bytes);
    if (closed_) return true;
    if (!place) {
        spill_.resize(segment.body_bytes);
        place = spill_.data();
    }
    copy_bytes(incoming_head_.data(), head.data(), head.size());
    incoming_head_bytes_ = head.size();
    body_ = {place, segment.body_bytes};
    body_arrived_ = 0;
    return hear_more(part);
}

bool Connection::hear_more(Bytes part) {
    if (body_.empty() || part.size() > body_.size() - body_arrived_) return false;
    copy_bytes(body_.data() + body_arrived_, part.data(), part.size());
    body_arrived_ += part.size();
    if (body_arrived_ != body_.size()) return true;
    listener_->on_packet({{incoming_head_.data(), incoming_head_bytes_}, std::exchange(body_, {})});
    spill_ = std::vector<std::byte>();  // Most peers will not soon need it again.
    return true;
}

}  // namespace hawser::transport::ofi
