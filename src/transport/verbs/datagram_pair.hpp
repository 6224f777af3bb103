// A port's datagram queue pair, through which connections are made. It needs neither IP on the
// fabric nor TCP beside it. Datagrams may be lost, so diallers repeat theirs.
#pragma once

#include <map>

#include "transport/verbs/queue_pair.hpp"
#include "transport/verbs/wire.hpp"

namespace hawser::transport::verbs {

class DatagramPair final : public QueuePair {
public:
    DatagramPair(Device& device, FunctionRef<void(const Datagram&)> on_datagram);

    [[nodiscard]] bool start();
    // False if this port has no route there.
    bool send(const PortCard& to, const Datagram& datagram);
    // Whether datagrams are waiting for room in the send queue.
    bool behind() const { return !waiting_.empty(); }
    void send_waiting();
    void forget_routes() { routes_.clear(); }

private:
    struct Route {
        Owned<ibv_ah> handle{nullptr, nullptr};
        Duration next_try{};
    };

    ibv_ah* route_to(const PortCard& port);
    void receive(const ibv_wc& report, std::byte* buffer) override;
    void on_failure(std::string_view reason) override;
    void restart();

    FunctionRef<void(const Datagram&)> on_datagram_;
    std::map<std::pair<decltype(Address::bytes), std::uint16_t>, Route> routes_;
    std::vector<std::byte*> unposted_;
    std::deque<std::pair<PortCard, Datagram>> waiting_;
    bool running_ = false;
    Timer restart_timer_;
};

}  // namespace hawser::transport::verbs
