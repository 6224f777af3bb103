#include "transport/ofi/access_queue.hpp"

#include <rdma/fi_errno.h>

#include "base/copy.hpp"

namespace hawser::transport::ofi {
namespace {

constexpr std::size_t most_parts = 16;
constexpr std::size_t smallest_pinned = 32 << 10;
// A provider that cannot connect says "try again" for ever.
constexpr Duration longest_rma_refusal = std::chrono::seconds(5);

}  // namespace

void AccessQueue::add(const Access& access) {
    accesses_.push_back(access);
    advance();
}

// Makes the access's next part. False if there is no buffer for it.
bool AccessQueue::cut(Access& access) {
    std::span<std::byte> local = access.wanted.local.subspan(access.cut);
    local = local.first(
        std::min({local.size(), largest_packet_body, device_.description().ep_attr->max_msg_size}));
    Pin pin;
    Buffer* bounce = nullptr;
    if (device_.demands(FI_MR_LOCAL)) {
        if (access.wanted.local.size() >= smallest_pinned)
            pin = device_.registry().pin_front(device_, local, access.around.empty() ? local : access.around);
        if (!pin) bounce = device_.take(parts_.empty());
        if (!pin && !bounce) return false;
        local = local.first(pin ? pin.bytes() : std::min(local.size(), device_.buffer_bytes()));
    }
    Part& part = parts_.emplace_back();
    part.reads = access.wanted.reads;
    part.local = local;
    part.memory = bounce ? std::span(bounce->bytes, local.size()) : local;
    part.registration = pin      ? reinterpret_cast<void*>(pin.local_key())
                        : bounce ? bounce->registration
                                 : nullptr;
    part.address = access.wanted.remote.address + access.cut;
    part.key = access.wanted.remote.key;
    part.pin = std::move(pin);
    part.bounce = bounce;
    if (bounce && !part.reads) copy_bytes(bounce->bytes, local.data(), local.size());
    access.cut += local.size();
    part.last = access.cut == access.wanted.local.size();
    whole_ += part.last ? 1 : 0;
    return true;
}

void AccessQueue::advance() {
    while (whole_ < accesses_.size() && parts_.size() < most_parts && cut(accesses_[whole_])) continue;
    bool under_way = false;
    for (Part& part : parts_) {
        under_way |= part.state == Operation::State::posted;
        if (part.state != Operation::State::unposted) continue;
        long result = initiator_.post(part, contact_);
        if (result == -FI_EAGAIN) {
            const Duration now = services_.clock.now();
            if (under_way || !refused_since_) refused_since_ = now;
            if (now - *refused_since_ < longest_rma_refusal) return;
            result = -FI_ETIMEDOUT;
        }
        if (result == 0) {
            refused_since_.reset();
            under_way = true;
        } else {
            part.state = Operation::State::done;
            part.error = static_cast<int>(-result);
        }
    }
}

std::optional<AccessQueue::Access> AccessQueue::take_ended() {
    while (!parts_.empty() && parts_.front().state == Operation::State::done) {
        Part& part = parts_.front();
        Access& access = accesses_.front();
        if (part.error != 0) {
            access.error = part.error;
        } else {
            if (part.bounce && part.reads)
                copy_bytes(part.local.data(), part.bounce->bytes, part.local.size());
            services_.counters.add(Counter::bytes_sent_ofi, part.local.size());
            if (!part.bounce) access.in_place += part.local.size();
        }
        const bool last = part.last;
        release(part);
        parts_.pop_front();
        if (!last) continue;
        const Access ended = access;
        if (ended.error == 0) services_.counters.add(Counter::ofi_zero_copy_bytes, ended.in_place);
        accesses_.pop_front();
        --whole_;
        return ended;
    }
    return std::nullopt;
}

void AccessQueue::release(Part& part) {
    if (part.bounce) device_.give(*part.bounce);
}

void AccessQueue::clear() {
    if (std::ranges::any_of(parts_, [](const Part& part) { return part.state == Operation::State::posted; }))
        initiator_.recall();
    for (Part& part : parts_) release(part);
    parts_.clear();
    accesses_.clear();
    whole_ = 0;
}

}  // namespace hawser::transport::ofi
