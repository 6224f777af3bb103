#include "messages.hpp"

#include <algorithm>

#include "check.hpp"

namespace hawser::simulator {

const p2p::Outcome& Messages::send(const SendPlan& plan) {
    Send& send = sends_.emplace_back(*this, sends_.size(), plan, plan.bytes);
    ++unfinished_;
    cluster_[plan.from].act(plan.delay, [this, &send] { start(send); });
    return send.outcome;
}

const p2p::Outcome& Messages::receive(const ReceivePlan& plan) {
    Receive& receive = receives_.emplace_back(*this, receives_.size(), plan, plan.room);
    ++unfinished_;
    cluster_[plan.to].act(plan.delay, [this, &receive] { start(receive); });
    return receive.outcome;
}

void Messages::exchange(int from, int to, std::size_t bytes) {
    send({.from = from, .to = to, .bytes = bytes});
    receive({.from = from, .to = to, .room = bytes});
}

void Messages::start(Send& send) {
    const SendPlan& plan = send.plan;
    cluster_.timeline().note("rank {} starts send {}: {} bytes to {}, context {}, tag {}, synchronous {}",
                             plan.from, send.id, plan.bytes, plan.to, plan.context, plan.tag,
                             plan.mode == p2p::SendMode::synchronous);
    send.started_at = cluster_.timeline().now();
    started_sends_.push_back(&send);
    send.data = contents(send.id, plan.bytes);
    send.buffer.fill(send.data);
    send.request = std::make_unique<p2p::SendRequest>();
    send.request->on_done = FunctionRef<void(p2p::Request&)>::to<&Messages::on_sent>(send);

    Rank& rank = cluster_[plan.from];
    p2p::Messenger& messenger = rank.engine().messenger();
    const Address address = rank.team(plan.context).to(plan.to, Lane::user, plan.tag);
    const datatype::Buffer buffer = send.buffer.view(plan.bytes);
    // Sends take turns to be part of a nonblocking burst, and to try to do without a request.
    std::optional<Progress::Burst> burst;
    if (send.id % 3 != 0) burst.emplace(rank.engine().progress());
    if (send.id % 2 == 0 && plan.mode == p2p::SendMode::standard && messenger.try_send(address, buffer))
        send.request->finish();
    else
        messenger.send(*send.request, address, buffer, plan.mode);
}

void Messages::start(Receive& receive) {
    const ReceivePlan& plan = receive.plan;
    cluster_.timeline().note("rank {} starts receive {}: from {}, context {}, tag {}", plan.to, receive.id,
                             plan.from, plan.context, plan.tag);
    receive.started_at = cluster_.timeline().now();
    started_receives_.push_back(&receive);
    receive.request = std::make_unique<p2p::ReceiveRequest>();
    receive.request->on_done = FunctionRef<void(p2p::Request&)>::to<&Messages::on_received>(receive);
    Rank& rank = cluster_[plan.to];
    rank.engine().messenger().receive(*receive.request,
                                      rank.team(plan.context).from(plan.from, Lane::user, plan.tag),
                                      receive.buffer.view(plan.room));
}

template <typename Kind>
void Messages::conclude(Kind& operation, const p2p::Request& request) {
    check(!operation.finished_at, "request {} finished twice", operation.id);
    operation.outcome = request.outcome;
    operation.finished_at = cluster_.timeline().now();
    --unfinished_;
    cluster_.timeline().after({}, [&operation] { operation.request.reset(); });
}

void Messages::on_sent(Send& send, p2p::Request& request) {
    send.owner.cluster_.timeline().note("rank {} finishes send {}: fault {}", send.plan.from, send.id,
                                        static_cast<int>(request.outcome.fault));
    send.owner.conclude(send, request);
    check(send.buffer.take_back(send.plan.bytes) == send.data, "send {} had its buffer changed", send.id);
}

void Messages::on_received(Receive& receive, p2p::Request& request) {
    const p2p::Outcome& outcome = request.outcome;
    receive.owner.cluster_.timeline().note("rank {} finishes receive {}: {} bytes from {}, tag {}, fault {}",
                                           receive.plan.to, receive.id, outcome.bytes, outcome.source,
                                           outcome.tag, static_cast<int>(outcome.fault));
    receive.owner.conclude(receive, request);
    check(outcome.bytes <= receive.plan.room, "receive {} got more than it has room for", receive.id);
    receive.data = receive.buffer.take_back(outcome.bytes);
}

std::string Messages::describe_unfinished() const {
    std::string text;
    for (const Send& send : sends_)
        if (!send.finished_at) text += fmt::format(" send {} ({}>{})", send.id, send.plan.from, send.plan.to);
    for (const Receive& each : receives_)
        if (!each.finished_at)
            text += fmt::format(" receive {} ({}>{})", each.id, each.plan.from, each.plan.to);
    return text;
}

// The library chooses whose message a wildcard gets. Of that rank's, it must be the first that fits.
void Messages::verify() {
    std::vector<const Send*> unmatched = started_sends_;
    for (const Receive* receive : started_receives_) {
        const ReceivePlan& wanted = receive->plan;
        const Fault fault = receive->outcome.fault;
        check(fault == Fault::none || fault == Fault::truncated, "receive {} failed", receive->id);
        const int source = wanted.from == any_source ? receive->outcome.source : wanted.from;
        const auto match = std::find_if(unmatched.begin(), unmatched.end(), [&](const Send* send) {
            const SendPlan& sent = send->plan;
            return sent.from == source && sent.to == wanted.to && sent.context == wanted.context &&
                   (wanted.tag == any_tag || wanted.tag == sent.tag);
        });
        check(match != unmatched.end(), "receive {} got a message that was not sent, or was received before",
              receive->id);
        verify(**match, *receive);
        unmatched.erase(match);
    }
    check(unmatched.empty(), "{} messages were sent and not received", unmatched.size());
    for (int rank = 0; rank < cluster_.size(); ++rank)
        for (int context = 0; context < Rank::team_count; ++context)
            check(!cluster_[rank].engine().messenger().probe(
                      cluster_[rank].team(context).from(any_source, Lane::user, any_tag)),
                  "rank {} holds a message too many", rank);
    verify_buffers();
}

void Messages::verify(const Send& send, const Receive& receive) {
    const p2p::Outcome& got = receive.outcome;
    const std::size_t fitting = std::min(send.plan.bytes, receive.plan.room);
    check(send.outcome.fault == Fault::none, "send {} failed", send.id);
    check(got.source == send.plan.from && got.tag == send.plan.tag && got.offered == send.plan.bytes,
          "receive {} got another message than that of send {}", receive.id, send.id);
    check(got.bytes == fitting && (got.fault == Fault::truncated) == (fitting < send.plan.bytes),
          "receive {} has the wrong length", receive.id);
    check(fitting == 0 || std::memcmp(receive.data.data(), send.data.data(), fitting) == 0,
          "receive {} got other data than that of send {}", receive.id, send.id);
    check(send.plan.mode != p2p::SendMode::synchronous || send.finished_at >= receive.started_at,
          "synchronous send {} finished before receive {} started", send.id, receive.id);
}

void Messages::verify_buffers() const {
    for (const Send& send : sends_)
        check(send.buffer.untouched(), "the buffer of send {} was written to", send.id);
    for (const Receive& receive : receives_)
        check(receive.buffer.untouched(), "receive {} was written out of bounds or after its end",
              receive.id);
}

}  // namespace hawser::simulator
