// How a module makes its connections. wire.hpp shows the handshake.
#include <fmt/format.h>

#include "job/wire.hpp"
#include "transport/verbs/module.hpp"

namespace hawser::transport::verbs {
namespace {

constexpr std::ptrdiff_t most_unproved_per_peer = 4;
constexpr std::size_t fewest_connections = 4;

}  // namespace

// The likeliest comes first: like hosts have like ports in the same order.
std::vector<PortCard> Module::candidates(PeerId peer) const {
    auto ports = job::decode<std::vector<PortCard>>(directory_.card(peer)).value_or(std::vector<PortCard>());
    if (!ports.empty()) std::rotate(ports.begin(), ports.begin() + index_ % ports.size(), ports.end());
    std::erase_if(ports, [&](const PortCard& port) { return !port.resembles(device_->port.card()); });
    return ports;
}

Prospect Module::reach(PeerId peer) {
    if (directory_.card(peer).empty()) return NotByMe{"it uses no RDMA port"};
    if (candidates(peer).empty()) return NotByMe{"its RDMA ports are on other kinds of fabric"};
    if (!up_) return NotByMe{"the port is down"};
    return Dialable{};
}

Connection* Module::find(PeerId peer, FunctionRef<bool(const Connection&)> matches) const {
    const auto [begin, end] = connections_.equal_range(peer);
    const auto found = std::find_if(begin, end, [&](const auto& each) { return matches(*each.second); });
    return found == end ? nullptr : found->second.get();
}

Connection* Module::attempt_to(PeerId peer) const {
    return find(peer, [](const Connection& each) { return each.dialling(); });
}

Connection* Module::make_connection(const PeerInfo& known) {
    // Idle connections are closed from three quarters of the limit on, so that a new one seldom has to wait.
    const std::size_t most = std::max(services_.settings.verbs_connections, fewest_connections);
    if (4 * connections_.size() >= 3 * most) note_shortage();
    if (connections_.size() >= most) return nullptr;
    auto connection = std::make_unique<Connection>(*device_, *this, known);
    if (connection->exists()) return connections_.emplace(known.peer, std::move(connection))->second.get();
    note_shortage();
    return nullptr;
}

// One queue pair serves the whole race, and is connected to the port that answers first.
Dialling Module::dial(PeerId peer) {
    Connection* attempt = attempt_to(peer);
    const bool fresh = attempt == nullptr;
    if (fresh) {
        const Call call{directory_.self(), directory_.name(peer)};
        const auto handshake = call.dial(directory_, magic, terms());
        if (!handshake) return {Dialling::State::unanswered, handshake.error().message};
        attempt = make_connection({call, *handshake, peer, {}, 0});
        if (!attempt) return {Dialling::State::unanswered, "the device has no queue pair to spare"};
    }
    datagrams_.send_waiting();
    if (!fresh && datagrams_.behind()) return {Dialling::State::unanswered, "its call has yet to leave"};
    std::string reason;
    for (const PortCard& port : candidates(peer)) {
        const bool routed = send(Datagram::Kind::hello, port, attempt->peer_info(), attempt->number());
        reason += fmt::format("{}{}: {}", reason.empty() ? "" : ", ", port.text(),
                              routed ? "no answer" : "no route");
        if (fresh && routed) break;  // The likeliest has a head start, which usually spares the others.
    }
    return {Dialling::State::unanswered, reason};
}

void Module::hang_up(PeerId peer) {
    if (Connection* attempt = attempt_to(peer)) attempt->abandon();
}

bool Module::send(Datagram::Kind kind, const PortCard& to, const PeerInfo& known, std::uint32_t from_pair) {
    return datagrams_.send(to, {magic, known.call, known.handshake.say(kind), kind, {}, from_pair, card()});
}

// The handshake that the datagram proves. For a hello, that has a fresh answer.
std::optional<job::Handshake> Module::verify(const Datagram& datagram) const {
    const Call& call = datagram.call;
    if (datagram.kind == Datagram::Kind::hello) {
        const auto answered = call.answer(directory_, magic, datagram.message, terms());
        return answered ? std::optional(*answered) : std::nullopt;
    }
    const bool dialled_here = call.dialler == directory_.self();
    const bool expected =
        datagram.kind == Datagram::Kind::goodbye || (datagram.kind == Datagram::Kind::answer && dialled_here);
    if (!expected || dialled_here == (call.listener == directory_.self())) return std::nullopt;
    const auto secret = call.secret(directory_, magic);
    return secret ? job::Handshake::of(*secret, dialled_here, datagram.kind, datagram.message) : std::nullopt;
}

void Module::hear(const Datagram& datagram) {
    const auto handshake = up_ ? verify(datagram) : std::nullopt;
    if (!handshake) return;
    const Call& call = datagram.call;
    const auto peer = directory_.admit(handshake->dialled_here() ? call.listener : call.dialler);
    if (!peer) return;

    const PeerInfo known{call, *handshake, *peer, datagram.from, datagram.from_pair};
    Connection* connection = find(*peer, [&](const Connection& each) {
        return each.peer_info().handshake.dialler() == handshake->dialler();
    });
    if (datagram.kind == Datagram::Kind::hello)
        hear_hello(known, connection);
    else if (datagram.kind == Datagram::Kind::answer)
        hear_answer(known, connection);
    else if (connection && connection->peer_info().handshake.listener() == handshake->listener())
        connection->hear_goodbye();
}

// Gives up one of this process's attempts, to free a queue pair for answering a call. Only the process whose
// name sorts later does so, or two that dial each other would both give up.
bool Module::yield_to(const Call& call) {
    if (!call.dialled_by_first()) return false;
    const auto attempt =
        std::ranges::find_if(connections_, [](const auto& each) { return each.second->dialling(); });
    if (attempt == connections_.end()) return false;
    attempt->second->abandon();
    return true;
}

void Module::hear_hello(const PeerInfo& known, Connection* connection) {
    if (!connection) {
        const auto [begin, end] = connections_.equal_range(known.peer);
        const auto unproved = [](const auto& each) { return each.second->pending(); };
        if (std::count_if(begin, end, unproved) >= most_unproved_per_peer) return;
        connection = make_connection(known);
        if (!connection && yield_to(known.call)) connection = make_connection(known);
        if (!connection) return;
        if (!connection->connect(known)) return connection->abandon();
    }
    if (connection->pending())
        send(Datagram::Kind::answer, known.far_port, connection->peer_info(), connection->number());
}

void Module::hear_answer(const PeerInfo& known, Connection* connection) {
    if (!connection || !connection->pending()) {
        // Unless it is the winner's answer again, its sender has lost the race or come too late.
        if (!connection || connection->peer_info().handshake.listener() != known.handshake.listener())
            send(Datagram::Kind::goodbye, known.far_port, known, 0);
        return;
    }
    if (connection->connect(known))
        offer(known.peer, *connection);
    else
        connection->abandon();
}

}  // namespace hawser::transport::verbs
