// The operations that still use an origin's buffer: those that await data, and puts sent as bulk.
#pragma once

#include <deque>
#include <vector>

#include "datatype/datatype.hpp"
#include "rma/wire.hpp"
#include "route/router.hpp"

namespace hawser::rma {

// What one window has under way at one target.
struct Backlog {
    std::size_t errands = 0;
    std::size_t copied_bytes = 0;  // Of replies for which the target may have to keep a copy.
    Fault fault = Fault::none;     // Not yet reported. `invalid` stands for an access out of range.
};

class Errands {
public:
    struct Errand {
        datatype::Buffer buffer;
        Backlog* backlog;
        p2p::Request* request;  // Null if only synchronisation tells of the end.
        bool copied = false;
        datatype::TypeRef layout = buffer.layout;
        std::size_t missing_bytes = buffer.bytes;
        Fault fault = Fault::none;
        wire::ErrandId id = wire::no_errand;
    };

    explicit Errands(route::Router& router);

    wire::ErrandId begin(PeerId target, Errand errand);

    std::byte* place(PeerId peer, const wire::Reply& reply, std::size_t bytes) const;
    void on_delivered(PeerId peer, wire::ErrandId id);
    void on_peer_failed(PeerId peer);

    route::Router& router() { return router_; }

private:
    Errand* awaiting(PeerId peer, const wire::Reply& reply, std::size_t bytes) const;
    void on_reply(PeerId peer, const wire::Reply& reply, Payload payload);
    void on_refusal(PeerId peer, const wire::Refusal& refusal, Payload);
    void count_arrival(Errand& errand, PeerId peer, std::size_t bytes);
    void end(Errand& errand, PeerId peer);

    route::Router& router_;
    p2p::Transfers<Errand> running_;
    std::deque<Errand> storage_;
    std::vector<Errand*> spare_;
};

}  // namespace hawser::rma
