// What the sender keeps for sends from a device's memory. device_sends.cpp has its part of the protocol.
#pragma once

#include <list>
#include <unordered_map>

#include "datatype/staging.hpp"
#include "p2p/transfers.hpp"

namespace hawser::p2p {

struct DeviceSend {
    // A piece that a mover is reading, perhaps again after a rail has failed.
    struct Lent {
        datatype::StagedPiece piece;
        SendRequest* request;
        TransferId id;
    };

    std::optional<datatype::Download> download;
    std::list<Lent> lent;
};

}  // namespace hawser::p2p
