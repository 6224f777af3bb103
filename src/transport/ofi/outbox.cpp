#include "transport/ofi/outbox.hpp"

#include <rdma/fi_errno.h>

#include "transport/ofi/wire.hpp"

namespace hawser::transport::ofi {
namespace {

using namespace std::chrono_literals;

// So that a peer that has stopped reading cannot hold them all.
constexpr std::size_t most_buffers_each = 16;
constexpr std::size_t most_notes_each = 8;
constexpr std::size_t overdraft_step = 4;
constexpr Duration first_patience = 1s;
constexpr Duration longest_refusal = 5s;

}  // namespace

Buffer* Outbox::take(Contact& contact) {
    const std::size_t held = contact.buffers_held();
    Buffer* buffer = held < most_buffers_each + contact.overdraft
                         ? port_.take(held == 0 || contact.overdraft != 0)
                         : nullptr;
    if (buffer)
        buffer->destination = &contact;
    else if (contact.filled.empty())
        relieve(contact);
    return buffer;
}

// A provider that has lost its connection may never complete what was under way, and only sending more
// finds that out. The peer may as well be stopped, so it gets more at ever longer intervals.
void Outbox::relieve(Contact& contact) {
    const Duration now = services_.clock.now();
    if (!contact.starved_since) {
        contact.starved_since = now;
        contact.patience = first_patience;
    } else if (now - *contact.starved_since >= contact.patience) {
        contact.overdraft += overdraft_step;
        contact.patience *= 2;
    }
}

void Outbox::write_off(Contact& contact) {
    ++contact.era;
    posted_ -= std::exchange(contact.posted, 0);
    contact.overdraft = 0;
    contact.starved_since.reset();
}

void Outbox::send(Buffer& buffer) {
    Contact& contact = *buffer.destination;
    contact.filled.push_back(&buffer);
    if (!contact.listed) flush(contact);
}

void Outbox::send_note(Contact& contact, std::string note) {
    if (contact.notes.size() < most_notes_each) contact.notes.push_back(std::move(note));
    if (!contact.listed) flush(contact);
}

bool Outbox::flush(Contact& contact) {
    for (; !contact.notes.empty(); contact.notes.pop_front()) {
        Buffer* buffer = take(contact);
        if (!buffer) break;
        buffer->length = contact.notes.front().size();
        std::memcpy(buffer->bytes, contact.notes.front().data(), buffer->length);
        contact.filled.push_back(buffer);
    }
    const std::size_t before = contact.filled.size();
    for (; !contact.filled.empty(); contact.filled.pop_front()) {
        Buffer& buffer = *contact.filled.front();
        const long result = port_.send(buffer, contact.address);
        if (result == -FI_EAGAIN && !is_hopeless(contact)) break;
        if (result != 0) {
            release(buffer, result == -FI_EAGAIN ? FI_ETIMEDOUT : static_cast<int>(-result));
            continue;
        }
        buffer.era = contact.era;
        ++contact.posted;
        ++posted_;
        contact.refused_since.reset();
        services_.counters.add(Counter::bytes_sent_ofi, buffer.length);
    }
    if (contact.filled.empty()) contact.refused_since.reset();
    if ((!contact.filled.empty() || !contact.notes.empty()) && !std::exchange(contact.listed, true))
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
        contact->listed = !contact->filled.empty() || !contact->notes.empty();
        return !contact->listed;
    });
    return moved;
}

void Outbox::complete(const Completion& completion) {
    if (Contact& contact = *completion.buffer->destination; completion.buffer->era == contact.era) {
        --posted_;
        if (--contact.posted == 0) contact.overdraft = 0;
        contact.starved_since.reset();
    }
    release(*completion.buffer, completion.error);
}

void Outbox::release(Buffer& buffer, int error) {
    if (error != 0) {
        Segment segment{};
        std::memcpy(&segment, buffer.bytes, sizeof segment);
        losses_.push_back({buffer.destination->peer, segment.key, error});
    }
    port_.give(buffer);
}

}  // namespace hawser::transport::ofi
