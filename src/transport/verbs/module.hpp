// Verbs through one port. module.cpp polls and watches it, and dialling.cpp makes its connections.
#pragma once

#include <unordered_map>

#include "transport/verbs/connection.hpp"
#include "transport/verbs/datagram_pair.hpp"

namespace hawser::transport::verbs {

class Module final : public ModuleBase, private Source {
public:
    Module(std::unique_ptr<Device> device, Directory& directory, std::uint32_t index);
    ~Module() override;

    // False if the device refuses something.
    [[nodiscard]] bool start();
    PortCard card() const;

    std::string_view name() const override { return device_->port.name(); }
    int latency_rank() const override { return least_rank + static_cast<int>(index_); }
    bool has_rdma() const override { return true; }
    bool notifies() const override { return true; }
    std::unique_ptr<Registration> register_memory(std::span<const std::byte> memory,
                                                  Registration::Use use) override;
    void open(NetworkListener& listener) override;
    Prospect reach(PeerId peer) override;
    Dialling dial(PeerId peer) override;
    void hang_up(PeerId peer) override;
    bool quiet() const override;

private:
    friend class Connection;

    static constexpr int least_rank = 20;

    // In module.cpp.
    bool poll() override;
    void arm() override;
    void disarm() override {}
    bool resume_waiting();
    void hear_events();
    void watch();
    void set_up(bool up);
    void look_at_rings();
    // Connections call these four.
    void on_closed(Connection& connection);
    void on_waiting(Connection& connection);  // It needs resume() after the next completions.
    void on_working();                        // It has work in flight, and so needs check().
    void on_busy(Connection& connection);     // It has had many small segments, and so could use a ring.

    // In dialling.cpp.
    std::vector<PortCard> candidates(PeerId peer) const;
    Connection* make_connection(const PeerInfo& known);
    Connection* find(PeerId peer, FunctionRef<bool(const Connection&)> matches) const;
    Connection* attempt_to(PeerId peer) const;
    bool send(Datagram::Kind kind, const PortCard& to, const PeerInfo& known, std::uint32_t from_pair);
    std::optional<job::Handshake> verify(const Datagram& datagram) const;
    void hear(const Datagram& datagram);
    bool yield_to(const Call& call);
    void hear_hello(const PeerInfo& known, Connection* connection);
    void hear_answer(const PeerInfo& known, Connection* connection);

    std::unique_ptr<Device> device_;
    Progress& progress_ = services_.progress;
    bool up_ = true;
    DatagramPair datagrams_;
    std::unordered_multimap<PeerId, std::unique_ptr<Connection>> connections_;
    std::vector<std::unique_ptr<Connection>> closed_;  // Kept while the device's backlog may refer to them.
    List<Connection, Waiting> waiting_;
    List<Connection, RingHolder> ring_holders_;
    Duration ring_patience_{};
    Timer ring_timer_{progress_.timers(), FunctionRef<void()>::to<&Module::look_at_rings>(*this)};
    Timer watch_timer_{progress_.timers(), FunctionRef<void()>::to<&Module::watch>(*this)};
};

}  // namespace hawser::transport::verbs
