// A rank's TCP sockets, with one of a connected pair whose other end the fuzzer holds.
#pragma once

#include <sys/epoll.h>
#include <sys/socket.h>

#include <array>

#include "fuzzing.hpp"
#include "rank.hpp"
#include "transport/tcp/sockets.hpp"

namespace hawser::fuzzing {

struct Wired : testing::RankBase {
    Wired() : RankBase(0, 2) {
        std::array<int, 2> ends{};
        require(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends.data()) == 0, "there are sockets");
        near = Descriptor(ends[0]);
        far = Descriptor(ends[1]);
    }

    // The rank may have hung up.
    void deliver(std::string_view bytes) {
        send(far.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL);
        services.progress.catch_up();
    }

    transport::tcp::Sockets sockets{services, Descriptor(epoll_create1(0)), false};
    Descriptor near;
    Descriptor far;
};

}  // namespace hawser::fuzzing
