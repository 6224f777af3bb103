// Loopback: a rank's frames to itself.
#pragma once

#include <vector>

#include "base/services.hpp"
#include "transport/transport.hpp"

namespace hawser::transport {

class SelfTransport final : public Transport, private Endpoint, private Mover, private Task {
public:
    SelfTransport(Services& services, PeerId self) : services_(services), self_(self) {}

    std::string_view name() const override { return "self"; }
    void open(const Inbox& inbox) override;
    Reach reach(PeerId peer) override;
    void forget(PeerId) override {}

private:
    Slot reserve(std::size_t header_bytes, std::size_t payload_bytes) override;
    void commit(FrameType type) override;
    MoverKind kind() const override { return MoverKind::copying; }
    Moving put(const Move& move) override { return copy(move, true); }
    Moving get(const Move& move) override { return copy(move, false); }
    Key offer(const datatype::Buffer& source) override { return Key::of(source); }
    Plan plan(const datatype::Buffer&, const Key&, bool) override { return {.gets = true}; }
    Moving copy(const Move& move, bool puts);
    bool run() override;

    struct Prefix {
        std::uint32_t payload_bytes;
        std::uint16_t header_bytes;
        FrameType type;
    };

    Services& services_;
    PeerId self_;
    const Inbox* inbox_ = nullptr;
    Prefix reserved_{};
    // Frames are written to one while the other is delivered, since handlers send.
    std::vector<std::byte> filling_;
    std::vector<std::byte> delivering_;
    std::size_t filled_ = 0;
};

}  // namespace hawser::transport
