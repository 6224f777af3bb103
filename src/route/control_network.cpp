#include "route/control_network.hpp"

#include <fmt/format.h>

#include "route/links.hpp"
#include "transport/tcp/tcp.hpp"

namespace hawser::route {
namespace {

// A message is any number of parts and then its end, each a frame without a header.
enum Part : transport::FrameType { more_follows, last };

// Ranks are never negative.
ProcessName process_name(ControlNetwork::Name name) { return {0, -1 - std::int64_t{name}}; }

class TcpControlNetwork final : public ControlNetwork, private transport::Directory {
public:
    TcpControlNetwork(Settings settings, WaitSet wait_set)
        : services_(std::move(settings), lock_, clock_, std::move(wait_set),
                    FunctionRef<void(const Notice&)>::to<&TcpControlNetwork::on_notice>(*this)) {}

    Result<> open(const job::Token& secret, Name self) {
        secret_ = secret;
        self_ = self;
        std::string unused;
        auto tcp = transport::tcp::open(services_, *this, {}, unused);
        if (!tcp) return tcp.error();
        tcp_ = std::move(*tcp);
        links_ =
            std::make_unique<Links>(services_, "tcp", tcp_->modules(),
                                    FunctionRef<std::string(PeerId)>::to<&TcpControlNetwork::host_of>(*this));
        inbox_.handlers.fill(transport::FrameHandler::to<&TcpControlNetwork::on_part>(*this));
        inbox_.handlers[last] = transport::FrameHandler::to<&TcpControlNetwork::on_last_part>(*this);
        inbox_.on_peer_error = decltype(inbox_.on_peer_error)::to<&TcpControlNetwork::on_peer_error>(*this);
        // A peer that was dialled has no other way to learn it, and needs it if its own address changes.
        links_->on_card_changed(tcp_->card());
        links_->open(inbox_);
        return {};
    }

    std::vector<std::byte> card() const override {
        const std::string card = tcp_->card();
        const auto bytes = std::as_bytes(std::span(card));
        return {bytes.begin(), bytes.end()};
    }

    Result<> introduce(Name name, std::span<const std::byte> card, std::string host) override {
        const std::string_view text(reinterpret_cast<const char*>(card.data()), card.size());
        if (!text.empty() && !transport::tcp::BusinessCard::decode(text))
            return Error{Fault::invalid, fmt::format("the contact card of {} makes no sense", host)};
        Peer& peer = find(name);
        peer.host = std::move(host);
        if (!text.empty()) peer.card = text;
        peer.link->dialler.search();
        return {};
    }

    void send(Name name, std::span<const std::byte> message) override {
        Peer& peer = find(name);
        peer.waiting.emplace_back(message.begin(), message.end());
        peer.waiting_bytes += message.size();
        flush(peer);
    }

    std::size_t backlog(Name name) const override {
        const auto found = peers_.find(name);
        return found == peers_.end()
                   ? 0
                   : found->second.waiting_bytes + found->second.link->sequencer.log().unacknowledged_bytes();
    }

    std::optional<Message> receive() override {
        if (arrived_.empty()) return std::nullopt;
        Message message = std::move(arrived_.front());
        arrived_.pop_front();
        return message;
    }

    std::vector<Loss> take_losses() override { return std::exchange(losses_, {}); }
    std::string obstacles(Name name) override { return find(name).link->dialler.obstacles(); }
    std::vector<Notice> take_notices() override { return std::exchange(notices_, {}); }

    void forget(Name name) override {
        Peer& peer = find(name);
        peer.link->end(transport::Parting::abrupt);
        flush(peer);
    }

    int descriptor() const override { return services_.progress.descriptor(); }
    std::optional<Duration> patience() const override { return services_.progress.patience(); }

    void advance() override {
        services_.progress.attend();
        bool all_taken = true;
        for (auto& [name, peer] : peers_) all_taken &= flush(peer);
        if (closing_ && all_taken && !std::exchange(links_closing_, true)) links_->close();
    }

    void close() override {
        closing_ = true;
        advance();
    }
    bool closed() const override { return links_closing_ && links_->closed(); }

private:
    struct Peer {
        link::PeerLink* link = nullptr;
        std::string host;
        std::string card;
        std::deque<std::vector<std::byte>> waiting;
        std::size_t waiting_bytes = 0;
        std::size_t taken_of_first = 0;
        std::vector<std::byte> arriving;
    };

    Peer& find(Name name) {
        const auto [entry, fresh] = peers_.try_emplace(name);
        if (fresh) {
            entry->second.link = &links_->link_to(static_cast<PeerId>(name));
            entry->second.host = fmt::format("peer {}", name);
        }
        return entry->second;
    }
    Peer& find(PeerId peer) { return find(static_cast<Name>(peer)); }

    // True if nothing is left waiting.
    static bool flush(Peer& peer) {
        while (!peer.waiting.empty()) {
            const auto rest = std::span(peer.waiting.front()).subspan(peer.taken_of_first);
            const transport::Slot slot = peer.link->sequencer.reserve(0, rest.size());
            if (slot.busy()) return false;
            copy_bytes(slot.payload, rest.data(), slot.payload_bytes);
            const bool whole = slot.payload_bytes == rest.size();
            peer.link->sequencer.commit(whole ? last : more_follows);
            peer.waiting_bytes -= slot.payload_bytes;
            peer.taken_of_first = whole ? 0 : peer.taken_of_first + slot.payload_bytes;
            if (whole) peer.waiting.pop_front();
        }
        return true;
    }

    void on_part(const transport::Frame& frame) {
        std::vector<std::byte>& arriving = find(frame.peer).arriving;
        arriving.insert(arriving.end(), frame.payload.begin(), frame.payload.end());
    }
    void on_last_part(const transport::Frame& frame) {
        on_part(frame);
        arrived_.push_back({static_cast<Name>(frame.peer), std::exchange(find(frame.peer).arriving, {})});
    }
    void on_peer_error(transport::Transport&, PeerId peer, std::string_view reason) {
        losses_.push_back({static_cast<Name>(peer), std::string(reason)});
    }
    void on_notice(const Notice& notice) { notices_.push_back(notice); }
    std::string host_of(PeerId peer) { return find(peer).host; }

    ProcessName self() const override { return process_name(self_); }
    std::optional<job::Token> secret(ProcessName) const override { return secret_; }
    ProcessName name(PeerId peer) const override { return process_name(static_cast<Name>(peer)); }
    std::string_view card(PeerId peer) const override {
        const auto found = peers_.find(static_cast<Name>(peer));
        return found == peers_.end() ? std::string_view() : found->second.card;
    }
    std::optional<PeerId> admit(ProcessName caller) override {
        const auto name = static_cast<Name>(-1 - caller.rank);
        if (process_name(name) != caller) return std::nullopt;
        find(name);
        return static_cast<PeerId>(name);
    }

    job::Token secret_{};
    Name self_{};
    Lock lock_;
    SystemClock clock_;
    Services services_;
    std::unique_ptr<transport::Family> tcp_;
    transport::Inbox inbox_;
    std::unique_ptr<Links> links_;
    std::map<Name, Peer> peers_;
    std::deque<Message> arrived_;
    std::vector<Loss> losses_;
    std::vector<Notice> notices_;
    bool closing_ = false;
    bool links_closing_ = false;
};

}  // namespace

Result<std::unique_ptr<ControlNetwork>> ControlNetwork::create(const job::Token& secret, Name self,
                                                               Settings settings) {
    auto wait_set = WaitSet::create();
    if (!wait_set) return wait_set.error();
    settings.encrypt = "all";
    auto control_network = std::make_unique<TcpControlNetwork>(std::move(settings), std::move(*wait_set));
    if (auto opened = control_network->open(secret, self); !opened) return opened.error();
    return std::unique_ptr<ControlNetwork>(std::move(control_network));
}

}  // namespace hawser::route
