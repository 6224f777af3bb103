// Receiving into a device's memory. A handler only copies a payload into a staging block, or starts a copy
// from the sender's device. The receive is done once the device has taken the last of those.
#pragma once

#include <list>
#include <span>
#include <unordered_map>

#include "base/progress.hpp"
#include "datatype/staging.hpp"
#include "p2p/request.hpp"

namespace hawser::p2p {

class DeviceReceives final : private Task {
public:
    explicit DeviceReceives(Progress& progress) : progress_(progress) {}

    [[gnu::noinline]] void write(ReceiveRequest& request, std::size_t offset,
                                 std::span<const std::byte> payload);
    // Starts to copy the whole message from the sender's allocation. False if this buffer or device cannot.
    [[gnu::noinline]] bool get(ReceiveRequest& request, PeerId sender, const memory::Export& exported,
                               transport::Completion completion);
    // Nothing more will be written. The request's outcome is set, and it may finish before this returns.
    [[gnu::noinline]] void finish(ReceiveRequest& request);
    bool idle() const { return uploads_.empty(); }

private:
    struct Get {
        const ReceiveRequest* request;
        PeerId sender;
        transport::Completion completion;
        memory::Lease mapping;
        memory::Queue* queue;
        memory::Marker marker;
    };

    bool run() override;
    bool try_to_finish(ReceiveRequest& request);

    Progress& progress_;
    std::unordered_map<ReceiveRequest*, datatype::Upload> uploads_;
    // Copies mostly end in the order that they began, so only the first of each of these is polled.
    std::list<ReceiveRequest*> finishing_;
    std::list<Get> gets_;
};

}  // namespace hawser::p2p
