// Keeps a channel to each peer in use, hands arriving frames to their handlers, and retries what
// a busy transport refused.
#pragma once

#include <bit>
#include <memory>
#include <span>
#include <vector>

#include "base/services.hpp"
#include "group/peer_map.hpp"
#include "route/channel.hpp"

namespace hawser::route {

class Router final : private Task {
public:
    // `on_fatal` is for what the process cannot outlive.
    Router(Services& services, FunctionRef<void(const Error&)> on_fatal);

    // Best first: a peer gets the first transport that reaches it.
    void add(std::unique_ptr<transport::Transport> transport);

    // Frames of the header's type go to `(owner.*Method)(peer, header, payload)`.
    template <typename Header, auto Method, typename Owner>
    void handle(Owner& owner) {
        inbox_.handlers[static_cast<std::size_t>(Header::type)] =
            transport::FrameHandler::to<&decode<Header, Method, Owner>>(owner);
    }
    // Where such frames come from a move, `(owner.*Method)(peer, header, bytes)` may say where their payload
    // goes.
    template <typename Header, auto Method, typename Owner>
    void place(Owner& owner) {
        inbox_.placers[static_cast<std::size_t>(Header::type)] =
            transport::Inbox::Placer::to<&locate<Header, Method, Owner>>(owner);
    }
    void on_notification(FunctionRef<void(PeerId, std::uint32_t)> handler) {
        inbox_.on_notification = handler;
    }
    void on_peer_failed(FunctionRef<void(PeerId)> listener) { listeners_.push_back(listener); }

    Channel& channel(PeerId peer) {
        if (const auto* known = channels_.find(peer); known && *known) [[likely]]
            return **known;
        return connect(peer);
    }
    bool has_channel(PeerId peer) const {
        const auto* known = channels_.find(peer);
        return known && *known;
    }
    // Asks the transports again, now that the peer's addresses are known. It fails if none reaches it.
    void reconsider(PeerId peer) {
        if (has_channel(peer) && !failed(peer)) connect(peer);
    }

    // Issues the work now, or parks it behind earlier work. Bulk has a queue of its own, which
    // everything else passes.
    void post(Channel& channel, Outgoing& work) { post(channel, channel.ordered_, work); }
    void post_bulk(Channel& channel, Outgoing& work) { post(channel, channel.bulk_, work); }

    // A frame that is only a header. It is copied if it has to wait.
    template <typename Header>
    void tell(Channel& channel, const Header& header) {
        if (channel.clear() && channel.send(header) == Posting::done) return;
        post(channel, *std::make_unique<Told<Header>>(header).release());
    }

    // For good. Parked work is abandoned, and the listeners hear of it from the progress loop.
    [[gnu::noinline]] void fail(PeerId peer, std::string reason);
    // Fails a peer whose frame broke the protocol.
    void reject(PeerId peer) { fail(peer, "it sent a frame that makes no sense"); }
    bool failed(PeerId peer) const { return !failures_.empty() && failures_.contains(peer); }
    bool any_failed() const { return !failures_.empty(); }
    std::span<const PeerId> failed_peers() const { return failed_peers_; }  // Oldest first.
    const std::string& failure(PeerId peer) const { return failures_.at(peer); }

    // Frees the channel of a peer that nothing refers to any more. A failure is still remembered.
    // False if work for the peer is still waiting.
    [[nodiscard]] bool release(PeerId peer);

    bool idle() const { return backlog_.empty(); }
    // Returns when the peers have all that was sent. Nothing may be sent afterwards.
    void close();

private:
    template <typename Header>
    struct Told final : Outgoing {
        explicit Told(const Header& told) : header(told) {}
        Posting issue(Channel& channel) override { return channel.send(header); }
        void issued() override { delete this; }
        void abandon() override { delete this; }
        Header header;
    };

    template <typename Header, auto Method, typename Owner>
    [[gnu::flatten]] static void decode(Owner& owner, const transport::Frame& frame) {
        if (frame.header.size() != header_bytes<Header>) [[unlikely]]
            return owner.router().reject(frame.peer);
        Header header;
        std::memcpy(static_cast<void*>(&header), frame.header.data(), header_bytes<Header>);
        // By its parts: it was only just written, and one wide load would stall.
        (owner.*Method)(frame.peer, header, {frame.payload.data(), frame.payload.size()});
    }

    template <typename Header, auto Method, typename Owner>
    static std::byte* locate(Owner& owner, PeerId peer, transport::ShortHeader header, std::size_t bytes) {
        return (owner.*Method)(peer, std::bit_cast<Header>(header), bytes);
    }

    using Queue = List<Outgoing, Outgoing>;

    void post(Channel& channel, Queue& queue, Outgoing& work) {
        if (channel.failed()) [[unlikely]]
            return work.abandon();
        if (queue.empty() && work.issue(channel) == Posting::done) return work.issued();
        park(channel, queue, work);
    }

    [[gnu::noinline]] Channel& connect(PeerId peer);
    Channel& make_channel(PeerId peer);
    void park(Channel& channel, Queue& queue, Outgoing& work);
    bool run() override;
    static bool flush(Channel& channel, Queue& queue);
    void clean_up_after(PeerId peer);
    void on_unknown_frame(const transport::Frame& frame) { reject(frame.peer); }
    void on_peer_error(transport::Transport& transport, PeerId peer, std::string_view reason);

    Services& services_;
    transport::Inbox inbox_;
    std::vector<std::unique_ptr<transport::Transport>> transports_;  // Best first.
    PeerMap<std::unique_ptr<Channel>> channels_;                     // Each made on first use.
    List<Channel, Channel> backlog_;
    std::unordered_map<PeerId, std::string> failures_;
    std::vector<PeerId> failed_peers_;
    std::vector<PeerId> newly_failed_;
    std::vector<FunctionRef<void(PeerId)>> listeners_;
};

}  // namespace hawser::route
