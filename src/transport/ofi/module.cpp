#include "transport/ofi/module.hpp"

#include <fmt/format.h>
#include <rdma/fi_errno.h>
#include <sched.h>

namespace hawser::transport::ofi {
namespace {

using namespace std::chrono_literals;

// A hello is lost with the provider's own connection, or is ignored by a peer that lacks our card yet.
constexpr Duration hello_interval = 250ms;
constexpr Duration longest_drain = 500ms;
// ofi_rxm 1.17 can crash if its endpoint is closed with something unread.
constexpr Duration closing_quiet = 5ms;
constexpr int closing_polls = 32;

}  // namespace

Module::Module(Services& services, Directory& directory, Device& device)
    : ModuleBase(services, directory, 0), device_(device), outbox_(services, device) {
    const fi_info& description = device.description();
    name_ = fmt::format("ofi:{}", description.domain_attr->name);
    kind_ = fmt::format("{} {} ", description.fabric_attr->prov_name, description.addr_format);
}

Prospect Module::reach(PeerId peer) {
    if (failed_) return NotByMe{device_.failure()};
    const std::string_view card = directory_.card(peer);
    if (card.empty()) return NotByMe{"it has no libfabric address"};
    if (!card.starts_with(kind_)) return NotByMe{"it uses another provider, or another kind of address"};
    return Dialable{};
}

Result<Contact*> Module::contact_for(PeerId peer) {
    if (const auto known = contacts_.find(peer); known != contacts_.end()) return &known->second;
    if (const Prospect prospect = reach(peer); const auto* refusal = std::get_if<NotByMe>(&prospect))
        return Error{Fault::peer_failed, refusal->reason};
    const auto address = device_.resolve(std::string(directory_.card(peer).substr(kind_.size())));
    if (!address) return address.error();
    return &contacts_.emplace(peer, Contact{peer, *address}).first->second;
}

Dialling Module::dial(PeerId peer) {
    if (failed_) return {Dialling::State::unanswered, device_.failure()};
    const auto contact = contact_for(peer);
    if (!contact) return {Dialling::State::unanswered, contact.error().message};
    Attempt& attempt = calls_[peer];
    if ((*contact)->connected && attempt.outcome.state == Dialling::State::connecting)
        attempt.outcome.state = Dialling::State::unanswered;
    const Duration now = services_.clock.now();
    if (!attempt.sent_at) {
        attempt.call = {directory_.self(), directory_.name(peer)};
        const auto handshake = attempt.call.dial(directory_, magic, terms());
        if (!handshake) return {Dialling::State::unanswered, handshake.error().message};
        attempt.handshake = *handshake;
    } else if (now - *attempt.sent_at < hello_interval || (*contact)->listed) {
        return attempt.outcome;
    }
    attempt.sent_at = now;
    greet(**contact, Kind::hello, {attempt.call, attempt.handshake.say(job::Handshake::Step::hello)});
    return attempt.outcome;
}

void Module::greet(Contact& contact, Kind kind, const Greeting& greeting) {
    outbox_.send_control(contact, joined(Segment{magic, contact.peer, 0, 0, 0, kind, 0}, greeting));
}

bool Module::poll() {
    if (failed_) return false;
    closed_.clear();
    const std::span<const Completion> completions = device_.collect();
    for (const Completion& completion : completions) {
        if (completion.buffer->destination) {
            outbox_.complete(completion);
            continue;
        }
        // A failed receive has no sender to blame. Its rail will show a gap.
        if (completion.error == 0) hear({completion.buffer->bytes, completion.buffer->length});
        device_.recycle(*completion.buffer);
    }
    bool happened = !completions.empty();
    if (outbox_.has_waiting()) happened |= outbox_.retry();
    if (!busy_.empty()) happened |= resume_busy();
    if (outbox_.has_losses()) {
        happened = true;
        for (const Loss& loss : outbox_.take_losses()) report(loss);
    }
    if (device_.failure().empty()) return happened;
    failed_ = true;
    listener_->on_module_error(*this, device_.failure());
    return true;
}

bool Module::resume_busy() {
    bool moved = false;
    resuming_.clear();
    resuming_.swap(busy_);
    for (Connection* connection : resuming_) moved |= connection->resume();
    return moved;
}

void Module::report(const Loss& loss) {
    const std::string reason = device_.library().describe("sending", loss.error);
    if (const auto rail = connections_.find(loss.key); rail != connections_.end())
        return rail->second->fail(reason);
    const auto attempt = calls_.find(loss.peer);
    if (loss.key != magic || attempt == calls_.end()) return;
    Dialling& outcome = attempt->second.outcome;
    outcome.reason = reason;
    // A provider that is slow to connect goes on trying after a hello has timed out.
    if (loss.error != FI_ETIMEDOUT || outcome.state != Dialling::State::connecting)
        outcome.state =
            loss.error == FI_ECONNREFUSED ? Dialling::State::refused : Dialling::State::unanswered;
}

void Module::hear(std::span<const std::byte> datagram) {
    const auto segment = read_front<Segment>(datagram);
    if (!segment) return;
    datagram = datagram.subspan(sizeof(Segment));
    if (segment->key == magic) {
        const auto greeting = read_front<Greeting>(datagram);
        if (greeting && segment->kind == Kind::hello) hear_hello(*greeting, segment->alias);
        if (greeting && segment->kind == Kind::answer) hear_answer(*greeting, segment->alias);
    } else if (const auto found = connections_.find(segment->key); found != connections_.end()) {
        found->second->hear(*segment, datagram);
    } else if (segment->kind != Kind::reset && segment->kind != Kind::end) {
        // The sender has missed the close, and would otherwise never learn of it.
        if (const auto sender = contacts_.find(segment->alias); sender != contacts_.end())
            outbox_.send_control(sender->second, joined(Segment{segment->key, {}, 0, 0, 0, Kind::reset, 0}));
    }
}

void Module::hear_hello(const Greeting& hello, PeerId alias) {
    const auto handshake = hello.call.answer(directory_, magic, hello.message, terms());
    const auto peer = handshake ? directory_.admit(hello.call.dialler) : std::nullopt;
    if (!peer) return;
    const auto contact = contact_for(*peer);
    if (!contact) return;

    if (const auto earlier = callers_.find(*peer); earlier != callers_.end()) {
        if (earlier->second.answer.message.dialler == hello.message.dialler)
            return greet(**contact, Kind::answer, earlier->second.answer);
        // The peer has given that call up. Its connection is closed, unless it has become a rail.
        const auto unused = connections_.find(earlier->second.key);
        if (unused != connections_.end() && !unused->second->started())
            unused->second->close(Parting::abrupt);
    }
    const Connection& connection = connect(**contact, hello.call, *handshake, alias);
    const Caller& caller =
        callers_[*peer] = {{hello.call, handshake->say(job::Handshake::Step::answer)}, connection.key()};
    greet(**contact, Kind::answer, caller.answer);
}

void Module::hear_answer(const Greeting& answer, PeerId alias) {
    const auto attempt = std::ranges::find_if(calls_, [&](const auto& each) {
        return each.second.sent_at && each.second.handshake.dialler() == answer.message.dialler;
    });
    if (attempt == calls_.end() ||
        !attempt->second.handshake.hear(job::Handshake::Step::answer, answer.message))
        return;
    Connection& connection =
        connect(contacts_.at(attempt->first), attempt->second.call, attempt->second.handshake, alias);
    calls_.erase(attempt);
    offer(connection.peer(), connection);
}

Connection& Module::connect(Contact& contact, const Call& call, const job::Handshake& handshake,
                            PeerId alias) {
    std::uint64_t key = 0;
    std::memcpy(&key, handshake.say(job::Handshake::Step::confirmation).proof.data(), sizeof key);
    return *(connections_[key] =
                 std::make_unique<Connection>(*this, contact, key, alias, call.identity(handshake)));
}

void Module::on_closed(Connection& connection) {
    std::erase(busy_, &connection);
    // A repeated hello must not be answered with the key of a rail that is gone.
    if (const auto caller = callers_.find(connection.peer());
        caller != callers_.end() && caller->second.key == connection.key())
        callers_.erase(caller);
    closed_.push_back(std::move(connections_.extract(connection.key()).mapped()));
}

void Module::drain() {
    Duration heard_at = services_.clock.now();
    const Duration deadline = heard_at + longest_drain;
    for (int quiet_polls = 0; device_.failure().empty(); ++quiet_polls) {
        sched_yield();
        const Duration now = services_.clock.now();
        for (const Completion& completion : device_.collect()) {
            if (completion.buffer->destination)
                outbox_.complete(completion);
            else
                device_.recycle(*completion.buffer);
            heard_at = now;
            quiet_polls = 0;
        }
        const bool quiet = quiet_polls >= closing_polls && now - heard_at >= closing_quiet;
        if (now >= deadline || (quiet && !outbox_.has_posted())) return;
        if (outbox_.has_posted()) outbox_.retry();
    }
}

}  // namespace hawser::transport::ofi
