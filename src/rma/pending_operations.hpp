// The operations that still use an origin's buffer: those that await data, and those that a mover has.
#pragma once

#include <deque>
#include <vector>

#include "datatype/datatype.hpp"
#include "rma/device_accesses.hpp"
#include "rma/wire.hpp"
#include "route/router.hpp"

namespace hawser::rma {

// What one window has under way at one target.
struct Backlog {
    std::size_t pending_operations = 0;
    std::size_t copied_bytes = 0;  // Of replies for which the target may have to keep a copy.
    Fault fault = Fault::none;     // Not yet reported. `invalid` stands for an access out of range.
};

class PendingOperations {
public:
    struct PendingOperation {
        datatype::Buffer buffer;
        Backlog* backlog;
        p2p::Request* request;  // Null if only synchronisation tells of the end.
        bool copied = false;
        wire::Read read{};  // For a get by RDMA, in case that fails.
        datatype::TypeRef layout = buffer.layout();
        std::size_t missing_bytes = buffer.bytes;
        Fault fault = Fault::none;
        wire::PendingOperationId id = wire::no_pending_operation;
    };

    PendingOperations(Progress& progress, route::Router& router);

    wire::PendingOperationId begin(PeerId target, PendingOperation operation);
    // Ends the operation that is begun next.
    transport::Completion next_completion() {
        return {transport::Completion::Handler::to<&PendingOperations::on_moved>(*this),
                running_.make_room()};
    }
    // Asks for a get as frames, after its mover has handed it back.
    void on_get_refused(PeerId peer, wire::PendingOperationId id);
    void on_peer_failed(PeerId peer);

    route::Router& router() { return router_; }

private:
    PendingOperation* awaiting(PeerId peer, const wire::Reply& reply, std::size_t bytes) const;
    std::byte* place(PeerId peer, const wire::Reply& reply, std::size_t bytes) const;
    void on_moved(PeerId peer, wire::PendingOperationId id);
    void on_reply(PeerId peer, const wire::Reply& reply, Payload payload);
    void on_refusal(PeerId peer, const wire::Refusal& refusal, Payload);
    void count_arrival(PendingOperation& operation, PeerId peer, std::size_t bytes);
    void end(PendingOperation& operation, PeerId peer);
    void finish(PendingOperation& operation, PeerId peer);

    route::Router& router_;
    DeviceAccesses device_;  // Writes replies to buffers on a device.
    p2p::Transfers<PendingOperation> running_;
    std::deque<PendingOperation> storage_;
    std::vector<PendingOperation*> spare_;
};

}  // namespace hawser::rma
