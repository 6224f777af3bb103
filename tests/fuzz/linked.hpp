// A rank's router, with a link to one peer whose packets the fuzzer writes.
#pragma once

#include "fuzzing.hpp"
#include "rank.hpp"
#include "route/links.hpp"
#include "route/router.hpp"

namespace hawser::fuzzing {

using namespace transport;

inline constexpr PeerId peer{1};

// A network of one rail, which swallows what is sent.
struct Wire final : Network, Rail {
    std::string_view name() const override { return "wire"; }
    int latency_rank() const override { return 0; }
    void open(NetworkListener& listener) override { links = &listener; }
    Prospect reach(PeerId) override { return Dialable{}; }
    Dialling dial(PeerId) override { return {}; }
    void hang_up(PeerId) override {}

    const RailIdentity& identity() const override { return own_identity; }
    bool idle() const override { return true; }
    void send(const Packet& packet) override { last_body.assign(packet.body.begin(), packet.body.end()); }
    void close(Parting) override { link = nullptr; }

    void deliver(std::span<const std::byte> head, std::span<const std::byte> body) const {
        if (std::byte* place = link ? link->place(head, body.size()) : nullptr)
            body = {place, std::copy(body.begin(), body.end(), place)};
        if (link) link->on_packet({head, body});
    }

    RailIdentity own_identity{1, 0, true, true};
    NetworkListener* links = nullptr;
    RailListener* link = nullptr;
    std::vector<std::byte> last_body;  // Copying shows the sanitizer any read past a buffer.
};

struct Linked : testing::RankBase {
    Linked() : RankBase(0, 2) {
        router.add(std::make_unique<route::Links>(services, "wire", std::vector<Network*>{&wire}, host_of));
        wire.link = wire.links->on_rail(wire, peer, wire);
    }

    struct {
        void operator()(const Error&) const { require(false, "nonsense costs only the peer that sent it"); }
    } on_fatal;
    struct {
        std::string operator()(PeerId) const { return "far"; }
    } host_of;
    Wire wire;
    route::Router router{services, on_fatal};
};

}  // namespace hawser::fuzzing
