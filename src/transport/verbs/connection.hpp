// A reliable connection to one peer, as a rail.
// Its work is in three files: connection.cpp for its life, sending.cpp and receiving.cpp.
#pragma once

#include <optional>

#include "transport/remote_read.hpp"
#include "transport/verbs/queue_pair.hpp"
#include "transport/verbs/wire.hpp"

namespace hawser::transport::verbs {

class Module;

// The two ends, as the handshake has shown them.
struct PeerInfo {
    Call call{};
    job::Handshake handshake{};
    PeerId peer{};
    PortCard far_port;
    std::uint32_t far_pair = 0;  // 0 until the peer has said.
};

struct Waiting;
struct RingHolder;

class Connection final : public QueuePair, public RailBase, public Link<Waiting>, public Link<RingHolder> {
public:
    Connection(Device& device, Module& module, const PeerInfo& known);

    // Connects the queue pair to the far one. False if the device refuses.
    [[nodiscard]] bool connect(const PeerInfo& known);

    const PeerInfo& peer_info() const { return known_; }
    bool pending() const { return stage_ == Stage::pending; }
    bool dialling() const { return pending() && known_.handshake.dialled_here(); }
    bool open() const { return stage_ == Stage::open; }
    bool lingering() const { return stage_ == Stage::lingering; }

    bool idle() const override { return !outgoing_; }
    void send(const Packet& packet) override;
    bool access(const RdmaAccess& access) override;
    bool lends_bodies() const override { return true; }
    void close(Parting parting) override;
    // Closes it at once, at whatever stage.
    void abandon();

    // These raise events, so only the progress loop may call them.
    void resume();
    void hear_goodbye();
    // Looks for what has taken too long. True if it must be asked again.
    bool check(Duration now);
    // Takes one segment from the ring. True if there was one.
    bool poll_ring();

    void grant_ring();
    void recall_ring();
    bool has_ring() const { return ring_.memory != nullptr; }
    // Small segments that have come since this was last asked.
    std::size_t take_activity() { return std::exchange(ring_.activity, 0); }

private:
    using QueuePair::Bytes;
    enum class Stage : std::uint8_t { pending, open, lingering, closed };

    struct OutgoingPacket {
        std::array<std::byte, largest_packet_head> head;
        std::size_t head_bytes;
        Bytes body;
        Bytes whole;  // Empty once the rest is to be copied.
        std::size_t sent = 0;
        bool begun = false;
        Pin readable{};
    };

    // A read request that is being served.
    struct Read {
        ReadRequest request;
        std::size_t taken = 0;
        Pin in_flight{};  // The memory that the device is reading into.
    };

    // This end's ring, and the peer's.
    struct NearRing {
        std::byte* memory = nullptr;
        bool recalled = false;
        std::uint16_t slots_read = 0;
        std::uint16_t slots_reported = 0;
        std::size_t activity = 0;
    };
    struct FarRing {
        std::optional<RemoteRegion> window;
        std::uint16_t slots_written = 0;
        std::uint16_t slots_read = 0;
    };

    // A segment that is no part of a packet.
    struct Control {
        Segment::Kind kind;
        std::uint32_t amount = 0;
    };

    // In connection.cpp.
    void on_done(Purpose purpose) override;
    void on_failure(std::string_view reason) override;
    void give_up_ring();

    // In sending.cpp. Each send function returns false when it is busy.
    void send_control(Control control);
    void pump();
    bool send_controls();
    bool send_accesses();
    std::size_t send_part_of(const RdmaAccess& access);
    bool send_packet();
    bool send_read_request(OutgoingPacket& outgoing, Bytes head);
    bool send_segment(Segment segment, Bytes head, Bytes payload);
    bool hear_taken(std::size_t bytes);

    // In receiving.cpp. Each hear function returns false for nonsense.
    void receive(const ibv_wc& report, std::byte* buffer) override;
    void accept(Bytes bytes);
    bool hear(const Segment& segment, Bytes head, Bytes payload);
    bool hear_proof(Bytes payload);
    bool hear_part(const Segment& segment, Bytes head, Bytes payload);
    bool send_read();
    void on_read();
    void end_read();

    Module& module_;
    PeerInfo known_;
    Stage stage_ = Stage::pending;
    Duration stage_began_;
    std::size_t segment_bytes_ = 0;

    std::uint32_t segments_sent_ = 0;
    std::deque<Control> controls_;
    std::optional<OutgoingPacket> outgoing_;
    bool owes_idle_ = false;
    bool waited_ = false;
    bool stalled_ = false;  // Nothing has completed since the last check.
    std::deque<RdmaAccess> unposted_accesses_;
    std::size_t accesses_under_way_ = 0;  // Posted or not.
    FarRing far_ring_;

    std::uint32_t segments_received_ = 0;
    std::optional<Read> read_;
    NearRing ring_;
};

}  // namespace hawser::transport::verbs
