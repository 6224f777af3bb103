#include "p2p/device_receives.hpp"

#include "datatype/device_buffers.hpp"

namespace hawser::p2p {

void DeviceReceives::write(ReceiveRequest& request, std::size_t offset, std::span<const std::byte> payload) {
    if (payload.empty()) return;
    datatype::Upload& upload = uploads_.try_emplace(&request, request.buffer_).first->second;
    upload.write(offset, {payload.data(), payload.size()}, 0, payload.size());
}

bool DeviceReceives::get(ReceiveRequest& request, PeerId sender, const memory::Export& exported,
                         transport::Completion completion) {
    const datatype::Buffer target = request.buffer_.first(request.outcome.bytes);
    memory::Queue* const queue = datatype::queue_of(target);
    if (!queue || exported.offset > exported.bytes || target.bytes > exported.bytes - exported.offset)
        return false;
    memory::Lease mapping = queue->map(index_of(sender), exported);
    if (!mapping) return false;
    datatype::copy_within(*queue, {mapping.get() + exported.offset, target.bytes}, target, target.bytes);
    memory::count(Counter::gpu_bytes_ipc, target.bytes);
    gets_.push_back({&request, sender, completion, std::move(mapping), queue, queue->mark()});
    progress_.defer_polling(*this);
    return true;
}

void DeviceReceives::finish(ReceiveRequest& request) {
    // A get is still under way only if its sender has failed.
    if (request.outcome.fault == Fault::peer_failed)
        gets_.remove_if([&](const Get& each) {
            if (each.request == &request) each.queue->await(each.marker);
            return each.request == &request;
        });
    if (try_to_finish(request)) return;
    finishing_.push_back(&request);
    progress_.defer_polling(*this);
}

bool DeviceReceives::try_to_finish(ReceiveRequest& request) {
    if (const auto upload = uploads_.find(&request); upload != uploads_.end()) {
        if (!upload->second.landed()) return false;
        uploads_.erase(upload);
    }
    request.finish();
    return true;
}

bool DeviceReceives::run() {
    bool happened = false;
    for (; !gets_.empty() && gets_.front().queue->reached(gets_.front().marker); happened = true) {
        const Get got = std::move(gets_.front());
        gets_.pop_front();
        got.completion(got.sender);
    }
    for (; !finishing_.empty() && try_to_finish(*finishing_.front()); happened = true) finishing_.pop_front();
    if (!finishing_.empty() || !gets_.empty()) progress_.defer_polling(*this);
    return happened;
}

}  // namespace hawser::p2p
