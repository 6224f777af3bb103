// Sends a target's data back to origins. Origins bound how much of it can be waiting here.
#pragma once

#include <list>
#include <vector>

#include "datatype/datatype.hpp"
#include "datatype/staging.hpp"
#include "rma/wire.hpp"
#include "route/router.hpp"

namespace hawser::rma {

class Replies {
public:
    Replies(Progress& progress, route::Router& router) : progress_(progress), router_(router) {}

    // The bytes are copied if they have to wait.
    void send_copy(PeerId origin, wire::Reply header, Payload bytes);
    // All of `source`, which is read as room comes. `readers` counts one more until that is over.
    void send_from(PeerId origin, wire::PendingOperationId operation, const datatype::Buffer& source,
                   std::size_t& readers);

    void on_peer_failed(PeerId peer);

private:
    struct Waiting final : route::Outgoing {
        Waiting(Replies& by, const transport::Move& rest) : owner(by), move(rest) {}

        route::Posting issue(route::Channel& channel) override;
        void issued() override { owner.drop(*this); }
        void abandon() override { owner.drop(*this); }

        Replies& owner;
        transport::Move move;
        datatype::TypeRef layout;
        std::vector<std::byte> copy;
        std::optional<datatype::Download> download;  // Of a source on a device.
        std::size_t* readers = nullptr;
        std::list<Waiting>::iterator position;
    };

    Waiting& keep(const transport::Move& move);
    void on_moved(PeerId peer, p2p::TransferId id);
    void drop(Waiting& reply);

    Progress& progress_;
    route::Router& router_;
    std::list<Waiting> waiting_;
    p2p::Transfers<Waiting> moving_;  // Those that were given to a mover.
};

}  // namespace hawser::rma
