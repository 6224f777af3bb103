#include "transport/ofi/outbox.hpp"

#include <rdma/fi_errno.h>

#include "base/cpu.hpp"
#include "transport/ofi/wire.hpp"

namespace hawser::transport::ofi {
namespace {

using namespace std::chrono_literals;

// A peer that has stopped reading must not hold all of the buffers.
constexpr std::size_t most_buffers_each = 16;
constexpr std::size_t most_controls_each = 8;
constexpr std::size_t injections_in_a_row = 15;
constexpr std::size_t extra_buffers_step = 4;
constexpr Duration first_patience = 1s;
constexpr Duration longest_refusal = 5s;

Segment segment_in(const Buffer& buffer) { return *read_front<Segment>({buffer.bytes, sizeof(Segment)}); }

void pad(Buffer& buffer) {
    const std::size_t padded = rounded_up(buffer.length, datagram_alignment);
    buffer.bytes[offsetof(Segment, padding)] = static_cast<std::byte>(padded - buffer.length);
    buffer.length = padded;
}

}  // namespace

Buffer* Outbox::take(Contact& contact) {
    const std::size_t held = contact.buffers_held();
    Buffer* buffer = held < most_buffers_each + contact.extra_buffers
                         ? device_.take(held == 0 || contact.extra_buffers != 0)
                         : nullptr;
    if (buffer)
        buffer->destination = &contact;
    else if (contact.filled.empty())
        allow_more(contact);
    return buffer;
}

// A provider that has lost its connection may never complete what was under way, and only sending more
// finds that out. The peer may as well be stopped, so it gets more at ever longer intervals.
void Outbox::allow_more(Contact& contact) {
    const Duration now = services_.clock.now();
    if (!contact.starved_since) {
        contact.starved_since = now;
        contact.patience = first_patience;
    } else if (now - *contact.starved_since >= contact.patience) {
        contact.extra_buffers += extra_buffers_step;
        contact.patience *= 2;
    }
}

void Outbox::write_off(Contact& contact) {
    ++contact.generation;
    posted_ -= std::exchange(contact.posted, 0);
    contact.extra_buffers = 0;
    contact.starved_since.reset();
}

void Outbox::send(Buffer& buffer) {
    Contact& contact = *buffer.destination;
    pad(buffer);
    contact.filled.push_back(&buffer);
    if (!contact.listed) flush(contact);
}

void Outbox::send_control(Contact& contact, std::string control) {
    if (contact.controls.size() < most_controls_each) contact.controls.push_back(std::move(control));
    if (!contact.listed) flush(contact);
}

// Only a completion shows that the path has failed. So every few sends have one, and so does each that has
// no body, which is how a link asks a silent peer for an answer.
long Outbox::post(Contact& contact, Buffer& buffer) {
    if (contact.injections_left != 0 && buffer.length <= device_.largest_injection() &&
        segment_in(buffer).kind == Kind::start && segment_in(buffer).body_bytes != 0) {
        const long result = device_.inject(buffer, contact.address);
        if (result != 0) return result;
        --contact.injections_left;
        device_.give(buffer);
        return 0;
    }
    if (const long result = device_.send(buffer, contact.address); result != 0) return result;
    buffer.generation = contact.generation;
    ++contact.posted;
    ++posted_;
    return 0;
}

bool Outbox::flush(Contact& contact) {
    for (; !contact.controls.empty(); contact.controls.pop_front()) {
        Buffer* buffer = take(contact);
        if (!buffer) break;
        buffer->length = contact.controls.front().size();
        std::memcpy(buffer->bytes, contact.controls.front().data(), buffer->length);
        pad(*buffer);
        contact.filled.push_back(buffer);
    }
    const std::size_t before = contact.filled.size();
    for (; !contact.filled.empty(); contact.filled.pop_front()) {
        Buffer& buffer = *contact.filled.front();
        const long result = post(contact, buffer);
        if (result == -FI_EAGAIN && !is_hopeless(contact)) break;
        if (result != 0) {
            release(buffer, result == -FI_EAGAIN ? FI_ETIMEDOUT : static_cast<int>(-result));
            continue;
        }
        contact.refused_since.reset();
        services_.counters.add(Counter::bytes_sent_ofi, buffer.length);
    }
    if (contact.filled.empty()) contact.refused_since.reset();
    if ((!contact.filled.empty() || !contact.controls.empty()) && !std::exchange(contact.listed, true))
        waiting_.push_back(&contact);
    return contact.filled.size() != before;
}

// A provider that cannot connect says "try again" for ever. One whose peer is merely stopped has
// something of ours under way.
bool Outbox::is_hopeless(Contact& contact) {
    if (contact.posted != 0) return false;
    const Duration now = services_.clock.now();
    if (!contact.refused_since) contact.refused_since = now;
    return now - *contact.refused_since >= longest_refusal;
}

bool Outbox::retry() {
    bool moved = false;
    std::erase_if(waiting_, [&](Contact* contact) {
        moved |= flush(*contact);
        contact->listed = !contact->filled.empty() || !contact->controls.empty();
        return !contact->listed;
    });
    return moved;
}

void Outbox::complete(Buffer& buffer, int error) {
    if (Contact& contact = *buffer.destination; buffer.generation == contact.generation) {
        --posted_;
        if (--contact.posted == 0) contact.extra_buffers = 0;
        contact.starved_since.reset();
        contact.connected |= error == 0;
        contact.injections_left = error == 0 ? injections_in_a_row : 0;
    }
    release(buffer, error);
}

void Outbox::release(Buffer& buffer, int error) {
    if (error != 0) losses_.push_back({buffer.destination->peer, segment_in(buffer).key, error});
    device_.give(buffer);
}

}  // namespace hawser::transport::ofi
