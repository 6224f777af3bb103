// How a module makes its connections. wire.hpp shows the handshake.
#include <fmt/core.h>

#include <algorithm>

#include "job/wire.hpp"
#include "transport/verbs/module.hpp"

namespace hawser::transport::verbs {
namespace {

using job::Side;

constexpr std::ptrdiff_t most_unproved_per_peer = 4;

// The three proofs differ, so that none can be passed off as another.
job::Handshake handshake_for(Datagram::Kind kind, const job::Handshake& whole) {
    if (kind == Datagram::Kind::hello) return {whole.secret, whole.dialer_nonce, {}};
    if (kind == Datagram::Kind::answer) return whole;
    return {whole.secret, whole.listener_nonce, whole.dialer_nonce};
}

Side prover_of(Datagram::Kind kind) { return kind == Datagram::Kind::answer ? Side::listener : Side::dialer; }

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

Connection* Module::make_connection(const Acquaintance& known) {
    auto connection = std::make_unique<Connection>(*device_, static_cast<ConnectionOwner&>(*this), known);
    if (connection->exists()) return connections_.emplace(known.peer, std::move(connection))->second.get();
    shortage_timer_.run_within({});
    return nullptr;
}

// One queue pair serves the whole race, and is led to the port that answers first.
Dialling Module::dial(PeerId peer) {
    Connection* attempt = attempt_to(peer);
    const bool fresh = attempt == nullptr;
    if (fresh) {
        const auto nonce = job::random_token();
        if (!nonce) return {Dialling::State::unanswered, nonce.error().message};
        const Call call{directory_.self(), directory_.name(peer), index_, *nonce};
        const auto handshake = call.handshake(directory_, magic);
        if (!handshake) return {Dialling::State::unanswered, "no secret is shared with it"};
        attempt = make_connection({call, *handshake, peer, {}, 0, 0, true});
        if (!attempt) return {Dialling::State::unanswered, "the device has no queue pair to spare"};
    }
    std::string reason;
    for (const PortCard& port : candidates(peer)) {
        const bool routed = send(Datagram::Kind::hello, port, attempt->acquaintance(), attempt->number());
        reason += fmt::format("{}{}: {}", reason.empty() ? "" : ", ", port.text(),
                              routed ? "no answer" : "no route");
        if (fresh && routed) break;  // The likeliest has a head start, which usually spares the others.
    }
    return {Dialling::State::unanswered, reason};
}

void Module::hang_up(PeerId peer) {
    if (Connection* attempt = attempt_to(peer)) attempt->abandon();
}

bool Module::send(Datagram::Kind kind, const PortCard& to, const Acquaintance& known,
                  std::uint32_t from_pair) {
    const job::Token proof = handshake_for(kind, known.handshake).prove(prover_of(kind));
    return mailbox_.send(
        to, {magic, known.call, known.handshake.listener_nonce, proof, kind, from_pair, index_, card()});
}

void Module::hear(const Datagram& datagram) {
    const Call& call = datagram.call;
    const bool dialled_here = call.dialler == directory_.self();
    if (!up_ || datagram.kind > Datagram::Kind::goodbye ||
        dialled_here == (call.listener == directory_.self()))
        return;
    const auto handshake = call.handshake(directory_, magic, datagram.listener_nonce);
    if (!handshake ||
        !handshake_for(datagram.kind, *handshake).verify(prover_of(datagram.kind), datagram.proof))
        return;
    const auto peer = directory_.admit(dialled_here ? call.listener : call.dialler);
    if (!peer) return;

    const Acquaintance known{
        call, *handshake, *peer, datagram.from, datagram.from_pair, datagram.from_module, dialled_here};
    Connection* connection =
        find(*peer, [&](const Connection& each) { return each.acquaintance().call.nonce == call.nonce; });
    if (datagram.kind == Datagram::Kind::hello && !dialled_here) {
        hear_hello(known, connection);
    } else if (datagram.kind == Datagram::Kind::answer && dialled_here) {
        hear_answer(known, connection);
    } else if (datagram.kind == Datagram::Kind::goodbye && connection &&
               connection->acquaintance().handshake.listener_nonce == datagram.listener_nonce) {
        connection->hear_goodbye();
    }
}

// Attempts must not hold every queue pair that answering needs. Only one side yields, or both would.
bool Module::yield_to(const Call& call) {
    if (!call.identity(false, 0).dialled_by_first) return false;
    const auto attempt = std::find_if(connections_.begin(), connections_.end(),
                                      [](const auto& each) { return each.second->dialling(); });
    if (attempt == connections_.end()) return false;
    attempt->second->abandon();
    return true;
}

void Module::hear_hello(Acquaintance known, Connection* connection) {
    if (!connection) {
        const auto [begin, end] = connections_.equal_range(known.peer);
        const auto unproved = [](const auto& each) { return each.second->pending(); };
        const auto nonce = job::random_token();
        if (!nonce || std::count_if(begin, end, unproved) >= most_unproved_per_peer) return;
        known.handshake.listener_nonce = *nonce;
        connection = make_connection(known);
        if (!connection && yield_to(known.call)) connection = make_connection(known);
        if (!connection) return;
        if (!connection->connect(known)) return connection->abandon();
    }
    if (connection->pending())
        send(Datagram::Kind::answer, known.far_port, connection->acquaintance(), connection->number());
}

void Module::hear_answer(const Acquaintance& known, Connection* connection) {
    if (!connection || !connection->pending()) {
        // Unless it is the winner's answer again, its sender has lost the race or come too late.
        if (!connection ||
            connection->acquaintance().handshake.listener_nonce != known.handshake.listener_nonce)
            send(Datagram::Kind::goodbye, known.far_port, known, 0);
        return;
    }
    if (connection->connect(known))
        on_proved(*connection);
    else
        connection->abandon();
}

void Module::on_proved(Connection& connection) {
    if (RailListener* listener = listener_->on_rail(*this, connection.acquaintance().peer, connection))
        connection.start(*listener);
}

}  // namespace hawser::transport::verbs
