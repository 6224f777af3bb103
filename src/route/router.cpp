#include "route/router.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace hawser::route {

using transport::Transport;

Router::Router(Services& services, FunctionRef<void(const Error&)> on_fatal) : services_(services) {
    inbox_.handlers.fill(transport::FrameHandler::to<&Router::on_unknown_frame>(*this));
    inbox_.on_peer_error = decltype(inbox_.on_peer_error)::to<&Router::on_peer_error>(*this);
    inbox_.on_fatal = on_fatal;
}

void Router::add(std::unique_ptr<Transport> transport) {
    transport->open(inbox_);
    transports_.push_back(std::move(transport));
}

Channel& Router::make_channel(PeerId peer) {
    auto* const known = channels_.find(peer);
    auto& channel = known ? *known : channels_.add(peer, nullptr);
    if (!channel) channel = std::make_unique<Channel>(peer);
    return *channel;
}

Channel& Router::connect(PeerId peer) {
    Channel& channel = make_channel(peer);
    std::string refusals;
    for (const auto& transport : transports_) {
        const transport::Reach reach = transport->reach(peer);
        if (const auto* reachable = std::get_if<transport::Reachable>(&reach)) {
            channel.transport_ = transport.get();
            channel.endpoint_ = reachable->endpoint;
            channel.mover_ = reachable->mover;
            channel.mover_kind_ = reachable->mover->kind();
            const bool copies = channel.mover_kind_ == transport::MoverKind::copying;
            channel.eager_limit_ =
                copies ? services_.settings.eager_limit : services_.settings.network_eager_limit;
            return channel;
        }
        if (const auto* refusal = std::get_if<transport::NotByMe>(&reach))
            transport::add_reason(refusals, transport->name(), refusal->reason);
        else
            inbox_.on_fatal(std::get<transport::Fatal>(reach).error);
    }
    fail(peer, fmt::format("no transport reaches it ({})", refusals));
    services_.notify(
        {NoticeId::peer_unreachable, fmt::format("no transport reaches another rank ({}).", refusals)});
    return channel;
}

void Router::park(Channel& channel, Queue& queue, Outgoing& work) {
    queue.push_back(work);
    if (!channel.linked()) backlog_.push_back(channel);
    services_.counters.add(Counter::sends_parked);
    services_.progress.defer(*this);
}

// True if any of the work got anywhere.
bool Router::flush(Channel& channel, Queue& queue) {
    bool happened = false;
    while (!queue.empty() && !channel.failed()) {
        const Posting posting = queue.first()->issue(channel);
        if (posting != Posting::done) return happened || posting == Posting::partly;
        queue.pop_front()->issued();
        happened = true;
    }
    return happened;
}

bool Router::run() {
    bool happened = !newly_failed_.empty();
    while (!newly_failed_.empty()) {
        const PeerId peer = newly_failed_.back();
        newly_failed_.pop_back();
        clean_up_after(peer);
    }
    for (Channel* next = backlog_.first(); next;) {
        Channel& channel = *next;
        happened |= flush(channel, channel.ordered_);
        if (channel.ordered_.empty()) happened |= flush(channel, channel.bulk_);
        next = backlog_.after(channel);
        if (channel.ordered_.empty() && channel.bulk_.empty()) channel.unlink();
    }
    if (!backlog_.empty()) services_.progress.defer(*this);
    return happened;
}

void Router::close() {
    for (const auto& transport : transports_) transport->close();
    services_.progress.wait_until(
        [&] { return std::ranges::all_of(transports_, [](auto& each) { return each->closed(); }); });
}

void Router::fail(PeerId peer, std::string reason) {
    if (failed(peer)) return;
    failures_[peer] = std::move(reason);
    make_channel(peer).endpoint_ = nullptr;
    failed_peers_.push_back(peer);
    newly_failed_.push_back(peer);
    services_.progress.defer(*this);
}

bool Router::release(PeerId peer) {
    if (!has_channel(peer)) return true;
    std::unique_ptr<Channel>& channel = *channels_.find(peer);
    if (!channel->ordered_.empty() || !channel->bulk_.empty() || !newly_failed_.empty()) return false;
    if (!failed(peer)) channel.reset();
    return true;
}

void Router::clean_up_after(PeerId peer) {
    Channel& dead = channel(peer);
    for (const auto& transport : transports_) transport->forget(peer);
    for (Queue* queue : {&dead.ordered_, &dead.bulk_})
        while (Outgoing* work = queue->pop_front()) work->abandon();
    for (const auto& listener : listeners_) listener(peer);
}

// A transport reports only what it could not mend, so losing the one in use loses the peer.
void Router::on_peer_error(Transport& transport, PeerId peer, std::string_view reason) {
    if (channel(peer).transport_ == &transport)
        fail(peer, fmt::format("{} lost it: {}", transport.name(), reason));
}

}  // namespace hawser::route
