#include "transport/tcp/module.hpp"

#include <fmt/core.h>
#include <netinet/tcp.h>

#include <cerrno>

namespace hawser::transport::tcp {
namespace {

using namespace std::chrono_literals;

// A fresh attempt finds a returning path sooner than the kernel's own backing off would.
constexpr Duration longest_connect = 1500ms;

}  // namespace

void tune_for_loopback(int socket) {
    constexpr std::string_view plainest = "reno";
    setsockopt(socket, IPPROTO_TCP, TCP_CONGESTION, plainest.data(), plainest.size());
}

Module::Race Module::plan(PeerId peer) const {
    const auto card = Card::decode(commons_.directory.card(peer));
    if (!card) return {};
    Race race{{}, card->port, card->network_stack == commons_.card.network_stack};
    for (const Address& address : candidates(interface(), commons_.interfaces, commons_.card, *card))
        race.attempts.push_back({address});
    return race;
}

Prospect Module::reach(PeerId peer) {
    if (commons_.directory.card(peer).empty()) return NotByMe{"its addresses are not known"};
    if (plan(peer).attempts.empty()) return NotByMe{"it has no address that this interface could lead to"};
    return Dialable{};
}

Dialling Module::dial(PeerId peer) {
    if (!interface().up) return {Dialling::State::unanswered, "the interface is down"};
    const auto [entry, fresh] = races_.try_emplace(peer);
    Race& race = entry->second;
    if (fresh) race = plan(peer);
    const Duration now = commons_.services.clock.now();
    for (Attempt& attempt : race.attempts) {
        if (attempt.greeting && attempt.greeting->connecting() &&
            now - attempt.greeting->started() >= longest_connect) {
            stop(attempt);
            attempt.outcome = {Dialling::State::unanswered, "no answer"};
        }
        if (!attempt.greeting) start(peer, race, attempt);
        if (fresh) break;  // The likeliest has a head start, which usually spares the others.
    }
    return sum_up(race);
}

void Module::start(PeerId peer, const Race& race, Attempt& attempt) {
    const SocketAddress target(attempt.address, race.port, interface().index);
    Descriptor socket = make_descriptor(
        [&] { return ::socket(target.family(), SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0); });
    if (socket && race.same_host) tune_for_loopback(socket.get());
    // Before Linux 5.7 this needs privilege. The routing table then chooses, and is checked below.
    if (socket && !race.same_host)
        set_option(socket.get(), SOL_SOCKET, SO_BINDTOIFINDEX, static_cast<int>(interface().index));
    if (!socket || (connect(socket.get(), target.get(), target.size()) != 0 && errno != EINPROGRESS)) {
        if (is_shortage(errno)) shortage_timer_.run_within({});
        attempt.outcome = {Dialling::State::unanswered, describe(errno)};
        return;
    }
    const auto source = Address::of(SocketAddress(socket.get()).get());
    if (!race.same_host && !(source && interface().has(*source))) {
        attempt.outcome = {Dialling::State::unanswered, "the route to it starts at another address"};
        return;
    }
    attempt.greeting = &commons_.sockets.adopt<Greeting>(
        std::move(socket), commons_.sockets, static_cast<GreetingOwner&>(*this), commons_.directory, index_,
        commons_.directory.name(peer), commons_.services.clock.now());
}

void Module::stop(Attempt& attempt) {
    if (attempt.greeting) commons_.sockets.retire(*std::exchange(attempt.greeting, nullptr));
}

Dialling Module::sum_up(const Race& race) {
    Dialling sum;
    for (const Attempt& attempt : race.attempts) {
        if (attempt.greeting && !attempt.greeting->connecting())
            sum.state = Dialling::State::held;
        else if (attempt.outcome.state == Dialling::State::refused && &attempt == &race.attempts.front())
            sum.state = Dialling::State::refused;
        // Link-local addresses are long shots, and worth naming only where there is nothing else.
        if (!sum.reason.empty() && attempt.address.is_link_local()) continue;
        sum.reason += fmt::format("{}{} port {}: {}", sum.reason.empty() ? "" : ", ", attempt.address.text(),
                                  race.port, attempt.outcome.reason);
    }
    return sum;
}

void Module::hang_up(PeerId peer) {
    const auto found = races_.find(peer);
    if (found == races_.end()) return;
    for (Attempt& attempt : found->second.attempts) stop(attempt);
    races_.erase(found);
}

void Module::on_snubbed(Greeting& greeting, const Dialling& why) {
    const auto peer = commons_.directory.admit(greeting.peer());
    if (!peer) return;
    for (Attempt& attempt : races_[*peer].attempts) {
        if (attempt.greeting != &greeting) continue;
        attempt.outcome = why;
        stop(attempt);
    }
}

void Module::on_greeted(Greeting& greeting) { establish(greeting); }

void Module::establish(Greeting& greeting) {
    const auto peer = commons_.directory.admit(greeting.peer());
    Descriptor socket = commons_.sockets.retire(greeting);
    if (!peer) return;
    if (greeting.identity().dialled_here) {
        for (Attempt& attempt : races_[*peer].attempts)
            if (attempt.greeting == &greeting) attempt.greeting = nullptr;
        hang_up(*peer);
    }
    auto& connection = commons_.sockets.adopt<Connection>(
        std::move(socket), greeting.identity(), commons_.services, commons_.sockets, commons_.workspace);
    if (!interface().up || !commons_.sockets.watch(connection, true, false))
        return connection.close(Parting::abrupt);
    if (RailListener* listener = listener_->on_rail(*this, *peer, connection)) connection.start(*listener);
}

void Module::set_up(bool up) {
    if (std::exchange(commons_.interfaces[index_].up, up) == up) return;
    if (up) return listener_->on_module_restored(*this);
    while (!races_.empty()) hang_up(races_.begin()->first);
    listener_->on_module_error(*this, "the interface went down");
}

}  // namespace hawser::transport::tcp
