#include "network.hpp"

#include <algorithm>
#include <functional>

#include "../check.hpp"

namespace hawser::simulator {
namespace {

template <typename T>
void push(std::vector<T>& heap, const T& value) {
    heap.push_back(value);
    std::push_heap(heap.begin(), heap.end(), std::greater{});
}

template <typename T>
T pop_least(std::vector<T>& heap) {
    std::pop_heap(heap.begin(), heap.end(), std::greater{});
    const T least = heap.back();
    heap.pop_back();
    return least;
}

}  // namespace

void ModelledNetwork::add_rank(const coll::Schedule& schedule) {
    using Kind = coll::Schedule::Step::Kind;
    std::vector<Message>& messages = processes_.emplace_back().messages;
    const auto add = [&](PeerId peer, std::size_t bytes, bool outgoing) {
        if (bytes > UINT32_MAX) throw Violation("a message is too long for the model");
        messages.push_back(
            {static_cast<std::uint32_t>(bytes), static_cast<std::uint16_t>(peer), outgoing, false});
    };
    for (const coll::Schedule::Step& step : schedule.steps()) {
        if (step.kind == Kind::send) add(step.send.address.peer, step.send.data.bytes, true);
        if (step.kind == Kind::receive) add(step.receive.pattern.peer, step.receive.data.bytes, false);
        if (step.kind == Kind::wait) messages.back().ends_round = true;
    }
    messages.shrink_to_fit();
}

double ModelledNetwork::run() {
    for (int rank = 0; rank < std::ssize(processes_); ++rank) at(0, Event::Kind::post, rank);
    double now = 0;
    while (!due_.empty()) {
        const Event event = pop_least(due_);
        now = event.time;
        if (event.kind == Event::Kind::post)
            post_round(event.rank, now);
        else
            transmit(event.rank, now);
    }
    for (int rank = 0; rank < std::ssize(processes_); ++rank)
        check(processes_[rank].unfinished == 0, "rank {} waits for ever", rank);
    return now;
}

void ModelledNetwork::at(double time, Event::Kind kind, int rank) { push(due_, {time, kind, rank}); }

void ModelledNetwork::post_round(int rank, double now) {
    Process& process = processes_[rank];
    while (process.next < process.messages.size()) {
        ++process.unfinished;
        post(rank, process.next, now);
        if (process.messages[process.next++].ends_round) return;
    }
}

void ModelledNetwork::post(int rank, std::size_t place, double now) {
    const Message& message = processes_[rank].messages[place];
    Process& peer = processes_[message.peer];
    const auto match = std::find_if(peer.unmatched.begin(), peer.unmatched.end(), [&](std::size_t theirs) {
        return peer.messages[theirs].peer == rank && peer.messages[theirs].outgoing != message.outgoing;
    });
    if (match == peer.unmatched.end()) return processes_[rank].unmatched.push_back(place);
    if (peer.messages[*match].bytes != message.bytes)
        throw Violation(fmt::format("ranks {} and {} differ on a message's length", rank, message.peer));

    const int source = message.outgoing ? rank : message.peer;
    Process& sender = processes_[source];
    push(sender.ready, message.outgoing ? place : *match);
    peer.unmatched.erase(match);
    if (!sender.sending) at(std::max(now, sender.out_free), Event::Kind::transmit, source);
    sender.sending = true;
}

void ModelledNetwork::transmit(int rank, double now) {
    Process& sender = processes_[rank];
    const Message& message = sender.messages[pop_least(sender.ready)];
    Process& receiver = processes_[message.peer];
    const double cost = latency_microseconds + static_cast<double>(message.bytes) / bytes_per_microsecond;
    sender.out_free = now + cost;
    receiver.in_free = std::max(now, receiver.in_free) + cost;
    finish_one(rank, receiver.in_free);
    finish_one(message.peer, receiver.in_free);
    sender.sending = !sender.ready.empty();
    if (sender.sending) at(sender.out_free, Event::Kind::transmit, rank);
}

void ModelledNetwork::finish_one(int rank, double time) {
    Process& process = processes_[rank];
    process.round_ends = std::max(process.round_ends, time);
    if (--process.unfinished == 0) at(process.round_ends, Event::Kind::post, rank);
}

}  // namespace hawser::simulator
