#include "transport/ofi/module.hpp"

#include <fmt/format.h>
#include <rdma/fi_errno.h>
#include <sched.h>

#include "job/wire.hpp"

namespace hawser::transport::ofi {
namespace {

using namespace std::chrono_literals;

// A hello is lost with the provider's own connection, or is ignored by a peer that lacks our card yet.
constexpr Duration hello_interval = 250ms;
constexpr Duration longest_drain = 500ms;
// ofi_rxm 1.17 can crash if its endpoint is closed with something unread.
constexpr Duration closing_quiet = 5ms;
constexpr int closing_polls = 32;
constexpr std::size_t smallest_read_by_adapter = 64 << 10;
constexpr std::size_t smallest_read_by_sockets = smallest_lent_body;

}  // namespace

Module::Module(Services& services, Directory& directory, std::unique_ptr<Device> device, std::uint32_t index,
               FunctionRef<void()> on_readable)
    : ModuleBase(services, directory, index),
      device_(std::move(device)),
      outbox_(services, *device_),
      on_sockets_(stands_on_sockets(device_->description())),
      smallest_read_(on_sockets_ ? smallest_read_by_sockets : smallest_read_by_adapter),
      initiator_(services, *device_, on_readable) {
    const fi_info& description = device_->description();
    name_ = fmt::format("ofi:{}", description.domain_attr->name);
    kind_ = fmt::format("{} {} ", description.fabric_attr->prov_name, description.addr_format);
}

std::unique_ptr<Registration> Module::register_memory(std::span<const std::byte> memory,
                                                      Registration::Use use) {
    if (failed_ || !has_rdma()) return nullptr;
    return device_->registry().register_all(*device_, memory, use, *this, {0, 0, family_number, index_});
}

Result<std::pair<std::uint8_t, std::string>> Module::counterpart(PeerId peer) const {
    if (failed_) return Error{Fault::system, device_->endpoint().failure()};
    const auto cards = job::decode<std::vector<std::string>>(directory_.card(peer));
    if (!cards || cards->empty()) return Error{Fault::invalid, "it has no libfabric address"};
    const auto module = static_cast<std::uint8_t>(index_ % cards->size());
    if (!(*cards)[module].starts_with(kind_))
        return Error{Fault::invalid, "it uses another provider, or another kind of address"};
    return std::pair(module, (*cards)[module].substr(kind_.size()));
}

Prospect Module::reach(PeerId peer) {
    if (const auto far = counterpart(peer); !far) return NotByMe{far.error().message};
    return Dialable{};
}

Result<Contact*> Module::contact_for(PeerId peer, std::uint8_t module, const std::string& address) {
    if (const auto known = contacts_.find({peer, module}); known != contacts_.end()) return &known->second;
    const auto resolved = device_->endpoint().resolve(address);
    if (!resolved) return resolved.error();
    return &contacts_.emplace(std::pair(peer, module), Contact{peer, address, *resolved}).first->second;
}

Dialling Module::dial(PeerId peer) {
    const auto far = counterpart(peer);
    const auto contact = far ? contact_for(peer, far->first, far->second) : far.error();
    if (!contact) return {Dialling::State::unanswered, contact.error().message};
    Attempt& attempt = calls_[peer];
    attempt.contact = *contact;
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
    outbox_.send_control(
        contact, joined(segment(magic, contact.peer, kind), greeting) + device_->endpoint().address());
}

bool Module::poll(bool thorough) {
    if (failed_) return false;
    closed_.clear();
    const std::span<const Endpoint::Event> events = device_->collect();
    for (const Endpoint::Event& event : events) {
        auto* const buffer = static_cast<Buffer*>(event.entry.op_context);
        buffer->destination ? outbox_.complete(*buffer, event.error) : hear(device_->receive(event));
    }
    bool happened = !events.empty();
    if (outbox_.has_waiting()) happened |= outbox_.retry();
    if (thorough) happened |= initiator_.poll();
    if (!busy_.empty()) happened |= resume_busy();
    if (outbox_.has_losses()) {
        happened = true;
        for (const Loss& loss : outbox_.take_losses()) report(loss);
    }
    if (device_->endpoint().failure().empty()) return happened;
    failed_ = true;
    listener_->on_module_error(*this, device_->endpoint().failure());
    return true;
}

bool Module::resume_busy() {
    List<Connection, Connection> turn;
    bool awaits_rma = false;
    while (Connection* connection = busy_.pop_front()) {
        awaits_rma |= connection->starts_rma();
        turn.push_back(*connection);
    }
    bool moved = awaits_rma && initiator_.poll();
    while (Connection* connection = turn.pop_front()) {
        moved |= connection->resume();
        if (connection->started() && connection->busy()) on_busy(*connection);
    }
    return moved;
}

bool Module::prepare_to_sleep() {
    if (failed_) return true;
    if (Endpoint* second = initiator_.endpoint(); second && !second->prepare_to_sleep()) {
        initiator_.poll();
        return false;
    }
    return device_->prepare_to_sleep();
}

void Module::report(const Loss& loss) {
    const std::string reason = device_->library().describe("sending", loss.error);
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
    if (!segment || segment->padding > datagram.size() - sizeof(Segment)) return;
    datagram = datagram.subspan(sizeof(Segment), datagram.size() - sizeof(Segment) - segment->padding);
    if (segment->key == magic) {
        const auto greeting = read_front<Greeting>(datagram);
        if (greeting && segment->kind == Kind::hello)
            hear_hello(*segment, *greeting, datagram.subspan(sizeof(Greeting)));
        if (greeting && segment->kind == Kind::answer) hear_answer(*greeting, segment->alias);
    } else if (const auto found = connections_.find(segment->key); found != connections_.end()) {
        found->second->hear(*segment, datagram);
    } else if (segment->kind != Kind::reset && segment->kind != Kind::end) {
        // The sender has missed the close, and would otherwise never learn of it.
        if (const auto sender = contacts_.find({segment->alias, segment->module}); sender != contacts_.end())
            outbox_.send_control(sender->second, joined(this->segment(segment->key, {}, Kind::reset)));
    }
}

void Module::hear_hello(const Segment& segment, const Greeting& hello, std::span<const std::byte> address) {
    const auto handshake = hello.call.answer(directory_, magic, hello.message, terms());
    const auto peer = handshake ? directory_.admit(hello.call.dialler) : std::nullopt;
    if (!peer) return;
    const auto contact =
        contact_for(*peer, segment.module, {reinterpret_cast<const char*>(address.data()), address.size()});
    if (!contact) return;

    if (const auto earlier = callers_.find(*contact); earlier != callers_.end()) {
        if (earlier->second.answer.message.dialler == hello.message.dialler)
            return greet(**contact, Kind::answer, earlier->second.answer);
        // The peer has given that call up. Its connection is closed, unless it has become a rail.
        const auto unused = connections_.find(earlier->second.key);
        if (unused != connections_.end() && !unused->second->started())
            unused->second->close(Parting::abrupt);
    }
    const Connection& connection = connect(**contact, hello.call, *handshake, segment.alias);
    const Caller& caller =
        callers_[*contact] = {{hello.call, handshake->say(job::Handshake::Step::answer)}, connection.key()};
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
        connect(*attempt->second.contact, attempt->second.call, attempt->second.handshake, alias);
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
    connection.unlink();
    // A repeated hello must not be answered with the key of a rail that is gone.
    if (const auto caller = callers_.find(&connection.contact());
        caller != callers_.end() && caller->second.key == connection.key())
        callers_.erase(caller);
    closed_.push_back(std::move(connections_.extract(connection.key()).mapped()));
}

void Module::drain() {
    Duration heard_at = services_.clock.now();
    const Duration deadline = heard_at + longest_drain;
    for (int quiet_polls = 0; device_->endpoint().failure().empty(); ++quiet_polls) {
        sched_yield();
        const Duration now = services_.clock.now();
        for (const Endpoint::Event& event : device_->collect()) {
            if (auto* const buffer = static_cast<Buffer*>(event.entry.op_context); buffer->destination)
                outbox_.complete(*buffer, event.error);
            else
                device_->receive(event);
            heard_at = now;
            quiet_polls = 0;
        }
        const bool quiet = quiet_polls >= closing_polls && now - heard_at >= closing_quiet;
        if (now >= deadline || (quiet && !outbox_.has_posted())) return;
        if (outbox_.has_posted()) outbox_.retry();
    }
}

}  // namespace hawser::transport::ofi
