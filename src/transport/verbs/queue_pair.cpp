#include "transport/verbs/queue_pair.hpp"

#include <cstdlib>

#include "base/copy.hpp"

namespace hawser::transport::verbs {

QueuePair::QueuePair(Device& device, ibv_qp_type type)
    : device_(device), pair_(device.make_queue_pair(type, depth_, inline_bytes_)) {
    if (!pair_) return;
    number_ = pair_->qp_num;
    device.add(number_, *this);
}

bool QueuePair::modify(ibv_qp_attr& attributes, int mask) {
    return device_.functions.modify_qp(pair(), &attributes, mask | IBV_QP_STATE) == 0;
}

bool QueuePair::move_to(ibv_qp_state state) {
    ibv_qp_attr attributes{};
    attributes.qp_state = state;
    return modify(attributes, 0);
}

bool QueuePair::post_copy(ibv_send_wr& request, std::initializer_list<Bytes> parts, bool signal,
                          Purpose purpose) {
    std::size_t bytes = 0;
    for (const Bytes part : parts) bytes += part.size();
    const bool fits_inline = bytes <= inline_bytes_;
    if (!has_room() || (!fits_inline && !may_take_buffer())) return false;

    std::array<std::byte, most_inline_bytes> on_stack;
    std::byte* const buffer = fits_inline ? nullptr : device_.send_buffers.back();
    std::byte* next = fits_inline ? on_stack.data() : buffer;
    ibv_sge data{.addr = reinterpret_cast<std::uintptr_t>(next),
                 .length = static_cast<std::uint32_t>(bytes),
                 .lkey = device_.local_key()};
    for (const Bytes part : parts)
        copy_bytes(std::exchange(next, next + part.size()), part.data(), part.size());
    request.send_flags = fits_inline ? IBV_SEND_INLINE : 0;
    return post(request, data, {buffer, purpose}, signal);
}

bool QueuePair::post_copied_read(ibv_send_wr& request, std::span<std::byte> target, Purpose purpose) {
    if (!has_room() || !may_take_buffer()) return false;
    std::byte* const buffer = device_.send_buffers.back();
    ibv_sge data{.addr = reinterpret_cast<std::uintptr_t>(buffer),
                 .length = static_cast<std::uint32_t>(target.size()),
                 .lkey = device_.local_key()};
    return post(request, data, {buffer, purpose, {}, target}, false);
}

bool QueuePair::post_lent(ibv_send_wr& request, Bytes memory, std::uint64_t key, Purpose purpose, Pin pin) {
    ibv_sge data{.addr = reinterpret_cast<std::uintptr_t>(memory.data()),
                 .length = static_cast<std::uint32_t>(memory.size()),
                 .lkey = static_cast<std::uint32_t>(key)};
    const bool goes_inline = memory.size() <= inline_bytes_ && request.opcode != IBV_WR_RDMA_READ;
    request.send_flags = goes_inline ? IBV_SEND_INLINE : 0;
    return has_room() && post(request, data, {nullptr, purpose, std::move(pin)}, false);
}

// An unsignalled request keeps its place until a later, signalled one has completed. So they may
// fill only half of this queue, and only half of the slots that all queues share.
bool QueuePair::post(ibv_send_wr& request, ibv_sge& data, Request entry, bool signal) {
    signal |= entry.buffer || entry.pin || entry.purpose != Purpose::none;
    signal |= 2 * (unsignalled_ + 1) > depth_ || 2 * device_.free_send_slots <= device_.send_slots;
    request.wr_id = retired_ + in_flight_.size();
    request.sg_list = &data;
    request.num_sge = data.length != 0;  // To some devices a length of 0 means 2 GiB.
    if (signal) request.send_flags |= IBV_SEND_SIGNALED;
    ibv_send_wr* refused = nullptr;
    if (const int error = std::abs(ibv_post_send(pair(), &request, &refused)); error != 0) {
        if (error != ENOMEM && error != EAGAIN) refusal_ = error;
        return false;
    }
    if (entry.buffer) {
        device_.send_buffers.pop_back();
        ++buffers_held_;
    }
    in_flight_.push_back(std::move(entry));
    --device_.free_send_slots;
    unsignalled_ = signal ? 0 : unsignalled_ + 1;
    return true;
}

QueuePair::Purpose QueuePair::retire_first() {
    const Request request = std::move(in_flight_.front());
    in_flight_.pop_front();
    ++retired_;
    ++device_.free_send_slots;
    if (request.buffer) {
        device_.send_buffers.push_back(request.buffer);
        --buffers_held_;
    }
    return request.purpose;
}

void QueuePair::complete(const ibv_wc& report) {
    if (report.wr_id < retired_) return;  // It was written off.
    if (report.status != IBV_WC_SUCCESS) return on_failure(device_.functions.wc_status_str(report.status));
    Purpose purpose = Purpose::none;
    while (retired_ <= report.wr_id && !in_flight_.empty()) {
        if (const Request& first = in_flight_.front(); !first.target.empty())
            copy_bytes(first.target.data(), first.buffer, first.target.size());
        purpose = retire_first();
    }
    on_done(purpose);
}

void QueuePair::write_off() {
    device_.drain();  // Their slots are free only when their completions have left the queue.
    while (!in_flight_.empty()) retire_first();
    unsignalled_ = 0;
    refusal_ = 0;
}

void QueuePair::destroy() {
    if (!pair_) return;
    // The error state hands back a shared buffer that it was filling, which destroying it would lose.
    const bool may_hold_buffer = pair_->qp_type == IBV_QPT_RC && pair_->state >= IBV_QPS_RTR;
    if (move_to(IBV_QPS_ERR) && may_hold_buffer) device_.await_last_receive(*this);
    device_.drain();
    pair_.reset();
    write_off();
    device_.remove(number_);
}

}  // namespace hawser::transport::verbs
