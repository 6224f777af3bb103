// What a member's writer to a peer and its reader from that peer share.
#pragma once

#include "transport/shm/batons.hpp"
#include "transport/shm/bays.hpp"
#include "transport/shm/segment.hpp"

namespace hawser::transport::shm {

struct Pairing {
    Pairing(const Segment& segment, int own_member, int other_member)
        : own(own_member),
          other(other_member),
          batons(segment.ring(own, other), segment.ring(other, own)),
          bays(segment.bays(own), segment.bays(other)) {}

    int own;
    int other;
    Batons batons;
    Bays bays;
};

}  // namespace hawser::transport::shm
