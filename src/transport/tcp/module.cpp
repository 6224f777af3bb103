#include "transport/tcp/module.hpp"

#include <fmt/format.h>
#include <netinet/tcp.h>

#include <algorithm>
#include <array>
#include <cerrno>

namespace hawser::transport::tcp {
namespace {

using namespace std::chrono_literals;

// A connect is started anew after this. A fresh attempt finds a returning path sooner than the kernel's own
// backing off would.
constexpr Duration longest_connect = 1500ms;
// One lost probe could be chance, or a peer that was stopped just then.
constexpr int probes_lost_on_narrow_path = 2;
// Segments for a path that loses those of full size. The first fits IPv6's least MTU, and the second IPv4's.
constexpr std::array smaller_segments{1220, 536};

}  // namespace

void tune_for_loopback(int socket) {
    constexpr std::string_view plainest = "reno";
    setsockopt(socket, IPPROTO_TCP, TCP_CONGESTION, plainest.data(), plainest.size());
}

void Module::learn_card(PeerId peer, std::string_view card) {
    auto decoded = BusinessCard::decode(card);
    if (!decoded) return;
    context_.newer_cards[peer] = std::move(*decoded);
    const auto race = races_.find(peer);
    if (race == races_.end()) return;
    const Race fresh = plan(peer).value_or(Race{});
    if (fresh.port != race->second.port ||
        !std::equal(fresh.attempts.begin(), fresh.attempts.end(), race->second.attempts.begin(),
                    race->second.attempts.end(),
                    [](const Attempt& one, const Attempt& other) { return one.address == other.address; }))
        hang_up(peer);
}

std::optional<Module::Race> Module::plan(PeerId peer) const {
    const auto newer = context_.newer_cards.find(peer);
    const auto card =
        newer == context_.newer_cards.end() ? BusinessCard::decode(directory_.card(peer)) : newer->second;
    if (!card) return std::nullopt;
    Race race{{}, card->port, card->network_stack == context_.card.network_stack};
    for (const Address& address : candidates(interface(), context_.interfaces, context_.card, *card))
        race.attempts.push_back({address});
    return race;
}

Prospect Module::reach(PeerId peer) {
    const auto race = plan(peer);
    if (!race) return NotByMe{"its addresses are not known"};
    if (race->attempts.empty()) return NotByMe{"it has no address that this interface could lead to"};
    return Dialable{};
}

Dialling Module::dial(PeerId peer) {
    if (!interface().up) return {Dialling::State::unanswered, "the interface is down"};
    const auto [entry, fresh] = races_.try_emplace(peer);
    Race& race = entry->second;
    if (fresh) race = plan(peer).value_or(Race{});
    for (Attempt& attempt : race.attempts) {
        if (attempt.greeting) review(attempt);
        if (!attempt.greeting) start(peer, race, attempt);
        if (fresh) break;  // The likeliest has a head start, which usually spares the others.
    }
    return sum_up(race);
}

// Stops an attempt that is getting nowhere.
void Module::review(Attempt& attempt) {
    const Greeting& greeting = *attempt.greeting;
    if (greeting.connecting() && services_.clock.now() - greeting.stage_began() >= longest_connect) {
        attempt = {attempt.address, attempt.greeting};
        stop(attempt);
    } else if (greeting.probe_is_overdue()) {
        if (++attempt.probes_lost >= probes_lost_on_narrow_path)
            attempt.outcome = {
                Dialling::State::narrow,
                fmt::format("small packets pass, but large ones are lost: the MTU of {} is {}, "
                            "and the path's is less",
                            name(), mtu_of(interface()))};
        stop(attempt);
    }
}

bool Module::shrink_packets(PeerId peer) {
    Race& race = races_[peer];
    if (race.shrinkings == smaller_segments.size()) return false;
    ++race.shrinkings;
    for (Attempt& attempt : race.attempts) {
        stop(attempt);
        attempt = {attempt.address};
        start(peer, race, attempt);
    }
    return true;
}

void Module::start(PeerId peer, const Race& race, Attempt& attempt) {
    const SocketAddress target(attempt.address, race.port, interface().index);
    Descriptor socket = make_descriptor(
        [&] { return ::socket(target.family(), SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0); });
    if (socket && race.same_host) tune_for_loopback(socket.get());
    // The size is announced to the peer, so it holds for both directions.
    if (socket && race.shrinkings != 0)
        set_option(socket.get(), IPPROTO_TCP, TCP_MAXSEG, smaller_segments[race.shrinkings - 1]);
    // Before Linux 5.7 this needs privilege. The routing table then chooses, and is checked below.
    if (socket && !race.same_host)
        set_option(socket.get(), SOL_SOCKET, SO_BINDTOIFINDEX, static_cast<int>(interface().index));
    if (!socket || (connect(socket.get(), target.get(), target.size()) != 0 && errno != EINPROGRESS)) {
        if (is_shortage(errno)) note_shortage();
        attempt.outcome = {Dialling::State::unanswered, describe(errno)};
        return;
    }
    const auto source = Address::of(SocketAddress(socket.get()).get());
    if (!race.same_host && !(source && interface().has(*source))) {
        attempt.outcome = {Dialling::State::unanswered, "the route to it starts at another address"};
        return;
    }
    attempt.greeting = &context_.sockets.adopt<Greeting>(std::move(socket), context_.sockets,
                                                         static_cast<GreetingOwner&>(*this), directory_,
                                                         services_, index_, directory_.name(peer));
}

void Module::stop(Attempt& attempt) {
    if (attempt.greeting) context_.sockets.retire(*std::exchange(attempt.greeting, nullptr));
}

Dialling Module::sum_up(const Race& race) {
    Dialling sum;
    for (const Attempt& attempt : race.attempts) {
        if (attempt.outcome.state == Dialling::State::narrow) return attempt.outcome;
        if (attempt.greeting && attempt.greeting->awaiting_answer())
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

void Module::on_rejected(Greeting& greeting, const Dialling& why) {
    const auto peer = directory_.admit(greeting.peer());
    if (!peer) return;
    for (Attempt& attempt : races_[*peer].attempts) {
        if (attempt.greeting != &greeting) continue;
        attempt.outcome = why;
        stop(attempt);
    }
}

void Module::on_greeted(Greeting& greeting) {
    const auto peer = directory_.admit(greeting.peer());
    Descriptor socket = context_.sockets.retire(greeting);
    if (!peer) return;
    const RailIdentity identity = greeting.identity();
    if (identity.dialled_here) {
        for (Attempt& attempt : races_[*peer].attempts)
            if (attempt.greeting == &greeting) attempt.greeting = nullptr;
        hang_up(*peer);
    }
    auto& connection = context_.sockets.adopt<Connection>(std::move(socket), identity, services_,
                                                          context_.sockets, context_.workspace);
    if (!interface().up || !context_.sockets.watch(connection, true, false))
        return connection.close(Parting::abrupt);
    offer(*peer, connection);
}

void Module::set_up(bool up) {
    if (std::exchange(context_.interfaces[index_].up, up) == up) return;
    if (up) return listener_->on_module_restored(*this);
    hang_up_all();
    listener_->on_module_error(*this, "the interface went down");
}

bool Module::update(const Interface& fresh) {
    Interface& known = context_.interfaces[index_];
    if (known.index != fresh.index) set_up(false);  // It was deleted and made again.
    known.index = fresh.index;
    const bool changed = known.take_addresses(fresh.addresses);
    if (changed) hang_up_all();
    if (changed && known.up && fresh.up) listener_->on_module_restored(*this);
    set_up(fresh.up);
    return changed;
}

void Module::hang_up_all() {
    while (!races_.empty()) hang_up(races_.begin()->first);
}

}  // namespace hawser::transport::tcp
