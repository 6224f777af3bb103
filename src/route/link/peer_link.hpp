// The reliable way to one peer, over whichever rails lead there. The link keeps the rails, and takes up,
// loses and closes them. Its sequencer carries frames over them, its striper carries puts, and its dialler
// finds more.
#pragma once

#include <map>

#include "route/link/dialler.hpp"
#include "route/link/sequencer.hpp"
#include "route/link/striper.hpp"

namespace hawser::route::link {

// The totals of one module, over all peers.
struct Tally {
    std::uint64_t bytes_sent = 0;
    std::uint64_t bytes_received = 0;
    std::string failure;  // Why it is down, if it is.
};

// What the links of one process share.
struct LinkContext {
    bool lacks_card(PeerId peer) const { return fetch_card && !fetch_card(peer); }

    Services& services;
    transport::Transport& owner;
    std::vector<transport::Network*> networks;
    FunctionRef<std::string(PeerId)> host_of;
    const transport::Inbox* inbox = nullptr;
    BlockPool pool{};
    std::map<const transport::Network*, Tally> tallies{};
    transport::SpareBuffers spares{};  // For encryption.
    std::string card{};                // This process's addresses, once they have changed.
    std::uint64_t card_changes = 0;
    // Why this host's fast device is not in use, if it has one.
    std::string unused_device{};
    bool said_slow = false;
    // Whether the peer's card is at hand. If it is not, it is sent for. Without this, every card is.
    FunctionRef<bool(PeerId)> fetch_card{};
    std::size_t job_size = 0;  // Peers below this are ranks.
    bool closing = false;
};

enum class Phase : std::uint8_t {
    resting,  // It wants no rails.
    active,
    leaving,  // It has said farewell, and waits for the peer to close.
    ended,
};

// A packet that is only a head, and waits for its rail to be idle.
struct Control {
    Kind kind;
    std::uint64_t number;
};

// A rail, and what the link knows of it.
struct RailState final : transport::RailListener {
    RailState(PeerLink& owner, transport::Network& through, transport::Rail& over);

    std::byte* place(std::span<const std::byte> head, std::size_t body_bytes) override;
    void on_packet(const transport::Packet& packet) override;
    void on_idle() override;
    void on_accessed() override;
    void on_error(std::string_view reason) override;

    void send(const transport::Packet& packet) {
        tally.bytes_sent += packet.head.size() + packet.body.size();
        rail->send(packet);
    }

    bool parallels(const RailState& other) const {
        return &other != this && &other.network == &network && other.identity.far_end == identity.far_end;
    }

    PeerLink& link;
    transport::Network& network;
    Tally& tally;
    transport::Rail* rail;  // Null once it is dropped.
    transport::RailIdentity identity;
    Duration made_at;
    std::optional<SealedRail> sealed;
    std::string card;  // As it was last lent to the rail.
    std::uint64_t card_changes_sent = 0;
    Flow flow;
    std::vector<Control> controls;
    std::uint32_t pieces_received = 0;
    bool owes_ack = false;
};

class PeerLink {
public:
    PeerLink(LinkContext& context, PeerId peer);

    bool connected() const { return !rails_.empty(); }
    bool finished() const { return phase_ == Phase::ended || (phase_ == Phase::resting && !connected()); }
    bool ended() const { return phase_ == Phase::ended; }
    bool untouched() const {
        return !connected() && sequencer.bytes_received() == 0 && sequencer.log().sent() == 0 && settled();
    }
    // Whether nothing that was sent may still arrive.
    bool at_rest() const { return settled() || phase_ == Phase::ended; }
    bool uses(const transport::Network& network) const { return rail_on(network) != nullptr; }

    transport::RailListener* adopt(transport::Network& network, transport::Rail& rail);
    void on_module_error(transport::Network& network, std::string_view reason);
    // Tells the peer of this process's new addresses, if there is a rail to it. Any later rail does too.
    void share_card() { pump(); }
    // Connects if it is resting. With nothing to send, that still lets the peer's death be noticed.
    void wake() {
        if (phase_ != Phase::resting) return;
        phase_ = Phase::active;
        dialler.search();
    }

    // Closes the rails until they are next needed, if nothing is under way. True if it did.
    bool rest();
    // Takes leave of the peer once all that was sent has been acknowledged.
    void close();
    // Ends the link for good, and at once.
    void end(transport::Parting parting);

    Sequencer sequencer;
    Striper striper;
    Dialler dialler;

private:
    friend struct RailState;
    friend class Sequencer;
    friend class Striper;
    friend class Dialler;

    // A failed rail. It is announced only when the peer answers, since its death would look the same.
    struct Loss {
        std::uint64_t rail;
        transport::Network* network;
        std::string reason;
    };

    bool settled() const { return sequencer.log().settled() && striper.settled(); }
    std::string host() const { return context_.host_of(peer_); }

    // In packets.cpp.
    void pump();
    void send_controls(RailState& state);
    Head head_for(RailState& state, Kind kind, std::uint64_t number);
    void send(RailState& state, Kind kind, std::uint64_t number, std::span<const std::byte> body = {});
    void expect_ack();
    void probe();
    void on_packet(RailState& state, const transport::Packet& packet);
    bool hear(RailState& state, const Head& head, const transport::Packet& packet);
    void hear_farewell();
    void hear_card(std::uint64_t changes, std::span<const std::byte> card);

    // In failover.cpp.
    RailState* rail_on(const transport::Network& network) const;
    void drop(RailState& state, transport::Parting parting);
    void lose(RailState& state, std::string_view reason);
    void note_failure(const RailState& state);
    void announce(std::uint64_t rail);
    void take_leave();
    void fail(const std::string& reason);

    LinkContext& context_;
    PeerId peer_;
    Phase phase_ = Phase::resting;
    bool failed_ = false;   // It ended without all having been delivered.
    bool hearing_ = false;  // What handlers send is gathered until the packet is done.
    Timer probe_timer_;
    std::vector<std::unique_ptr<RailState>> rails_;    // Best first.
    std::vector<std::unique_ptr<RailState>> dropped_;  // One of these may still be in its handler.
    std::vector<Loss> losses_;
    Duration connected_at_{};
    int fruitless_rails_ = 0;  // Those that have failed since anything was acknowledged.
    Duration fruitless_since_{};
    std::uint64_t card_changes_heard_ = 0;
};

}  // namespace hawser::route::link
