// What a transport offers when its connections can break and lose what was in them. route/ builds
// one reliable endpoint per peer over these, so a network neither retries nor keeps anything.
//
// No event is ever raised from within a call made on a Network or a Rail: events come from the
// progress loop. Their handlers may make any such call.
#pragma once

#include <memory>

#include "job/handshake.hpp"
#include "transport/transport.hpp"

namespace hawser::transport {

inline constexpr std::size_t largest_packet_head = 72;
inline constexpr std::size_t largest_packet_body = 4 << 20;
// Every rail that lends bodies finds one of this size worth its round trips.
inline constexpr std::size_t smallest_lent_body = 256 << 10;

// Both parts are opaque, and arrive as they were sent.
struct Packet {
    std::span<const std::byte> head;
    std::span<const std::byte> body;
    // A hint: the buffer of the program's that the body is part of, if it is.
    std::span<const std::byte> whole{};
};

class Network;

// Memory that one module's device can reach by RDMA, for as long as this lives.
class Registration {
public:
    enum class Use : std::uint8_t {
        own,  // From Mapping::for_device(). The others are the program's memory.
        source,
        target,
        lasting_target,  // Of a window, over memory that the program has got for itself.
    };

    virtual ~Registration() = default;
    // Makes sure that a write which is still on its way is refused once this has gone.
    virtual void withdraw() = 0;

    const Network* network = nullptr;
    RemoteMemory remote{};
    std::uint64_t local_key = 0;
};

struct RdmaAccess {
    bool reads;
    std::span<std::byte> local;
    RemoteMemory remote;  // Its address is that of the first byte.
    // Without this, the rail registers the local memory itself or copies it. With it, the access is a write,
    // and the peer gets the notification once all of the bytes are there.
    const Registration* source = nullptr;
    std::uint32_t notification = 0;
};

struct RailIdentity {
    std::uint64_t id;       // The same at both ends, and never used for another rail between them.
    std::uint32_t far_end;  // Which of the peer's modules it ends at.
    bool dialled_here;
    bool dialled_by_first;  // By the one of the two processes whose name sorts first.
    // Present if either end asked that the rail be encrypted, which route/ then does.
    std::optional<job::SessionKeys> keys{};
};

enum class Parting : std::uint8_t {
    abrupt,  // What was sent may be lost.
    gentle,  // What was sent still arrives, if the rail was idle and the network works.
};

// One connection, proved to lead to its peer. What arrives on it is a prefix of what was sent: in
// order, never twice, never with a gap. Either end may learn of its failure late, or never; but an
// end that has sent something which cannot arrive does learn of it.
class Rail {
public:
    virtual const RailIdentity& identity() const = 0;

    // A rail that is not idle is busy, which is no error: on_idle() or on_error() follows.
    virtual bool idle() const = 0;
    // Only when idle. The head is copied; the body is lent until the rail is idle again or closed.
    virtual void send(const Packet& packet) = 0;
    // False if the rail cannot make it. It is never busy, and keeps no order with packets. The memory is lent
    // until on_accessed(), which comes for each access in turn, or until the rail is closed.
    [[nodiscard]] virtual bool access(const RdmaAccess& /*access*/) { return false; }
    // Whether it waits for a round trip after each large body, so that larger ones go faster.
    virtual bool lends_bodies() const { return false; }

    // The last call on it. No event follows, and it touches no lent or placed memory again.
    virtual void close(Parting parting) = 0;

protected:
    ~Rail() = default;
};

class RailListener {
public:
    // May be asked once before a packet's on_packet(): where its body can be written as it comes.
    // Null leaves that to the rail.
    virtual std::byte* place(std::span<const std::byte> head, std::size_t body_bytes) = 0;
    // Valid only until this returns.
    virtual void on_packet(const Packet& packet) = 0;
    virtual void on_idle() = 0;
    virtual void on_accessed() {}
    // The per-peer error path, which also reports a close by the far end. The listener must close
    // the rail. A packet sent before the error may have arrived all the same.
    virtual void on_error(std::string_view reason) = 0;

protected:
    ~RailListener() = default;
};

class NetworkListener {
public:
    // Whichever side dialled; if both did, there may be two. The dialler hears of a rail first.
    // Null means that the listener has closed it.
    virtual RailListener* on_rail(Network& network, PeerId peer, Rail& rail) = 0;
    // The per-module error path: the interface is down for everyone. The listener closes its rails.
    virtual void on_module_error(Network& network, std::string_view reason) = 0;
    virtual void on_module_restored(Network& network) = 0;
    // There is no descriptor (or the like) for another rail: closing idle ones would help.
    virtual void on_shortage() = 0;
    // A peer's RDMA write has arrived. Its rail may have been closed since.
    virtual void on_notification(PeerId /*peer*/, std::uint32_t /*notification*/) {}
    // An interface has appeared. Its module is a last resort, and has yet to be opened.
    virtual void on_module_added(Network& /*network*/) {}
    // This process has other addresses now. Peers that hear of it pass the card to learn_card().
    virtual void on_card_changed(std::string_view /*card*/) {}

protected:
    ~NetworkListener() = default;
};

struct Dialable {};
using Prospect = std::variant<Dialable, NotByMe, Fatal>;

// How the attempts to reach a peer have fared so far.
struct Dialling {
    enum class State : std::uint8_t {
        unanswered,
        connecting,  // The network's own library is still connecting, which can take seconds.
        held,        // Its host took the call, so the process exists: it is stopped or occupied.
        refused,     // Its host says that nothing listens there.
        narrow,      // The peer answers small packets, but those of full size are lost on the way.
    };
    State state = State::unanswered;
    std::string reason;
};

// One device or interface.
class Network {
public:
    virtual ~Network() = default;

    virtual std::string_view name() const = 0;
    // Of the modules with a rail to a peer, the one with the least carries its small frames.
    virtual int latency_rank() const = 0;
    // Such a module is far slower than the other kinds, and is used only where none of those works.
    virtual bool last_resort() const { return false; }
    virtual bool has_rdma() const { return false; }
    // Whether its RDMA writes can bring their target a notification.
    virtual bool notifies() const { return false; }
    // Null if it cannot be registered.
    virtual std::unique_ptr<Registration> register_memory(std::span<const std::byte>, Registration::Use) {
        return nullptr;
    }

    // No event comes before this.
    virtual void open(NetworkListener& listener) = 0;
    // Whether dialling is worth a try. It may be asked again, and the answer may change.
    virtual Prospect reach(PeerId peer) = 0;
    // Starts whatever attempts are not under way. It is called again and again until on_rail().
    virtual Dialling dial(PeerId peer) = 0;
    // After a narrow outcome, where there is no other way: the next attempts use smaller packets.
    // False if it has none smaller.
    virtual bool shrink_packets(PeerId /*peer*/) { return false; }
    // See on_card_changed(). A card of another family is ignored.
    virtual void learn_card(PeerId /*peer*/, std::string_view /*card*/) {}
    // Gives up the attempts under way.
    virtual void hang_up(PeerId peer) = 0;
    // Frees what is kept for a peer that has no rail and is not being dialled.
    virtual void forget(PeerId /*peer*/) {}
    // False while rails that were closed gently still need this process to poll.
    virtual bool quiet() const { return true; }
};

}  // namespace hawser::transport
