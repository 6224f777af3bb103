// The sending side of the eager and rendezvous protocols.
#pragma once

#include "p2p/allowance.hpp"
#include "p2p/contexts.hpp"
#include "p2p/device_sends.hpp"
#include "p2p/observer.hpp"
#include "p2p/transfers.hpp"
#include "p2p/wire.hpp"
#include "route/router.hpp"

namespace hawser::p2p {

class Sender {
public:
    Sender(Services& services, route::Router& router, const Contexts& contexts, std::size_t job_size);

    bool try_send(const Address& address, const datatype::Buffer& buffer) {
        if (buffer.bytes >= unchecked_below_ &&
            (buffer.bytes >= immediate_below_ || contexts_.refusal(address.own_context, address.lane)))
            return false;
        if (!buffer.plain()) return false;
        return whole_or_fatal([&] {
            route::Channel& channel = router_.channel(address.peer);
            const wire::Eager header{wire::Envelope::of(address), static_cast<std::uint32_t>(buffer.bytes)};
            Credit& credit = allowance_.with(address.peer);
            const Credit left = credit - cost_of(buffer.bytes);
            if (left < 0 || !channel.clear() || !channel.send_short(header, buffer)) return false;
            credit = left;
            counters_.add(Counter::sends_eager);
            return true;
        });
    }

    // If it throws for want of memory, the send has not begun.
    [[gnu::noinline]] void start(SendRequest& request, const Address& address, const datatype::Buffer& buffer,
                                 SendMode mode);
    void cancel(SendRequest& request);
    // Fails the sends to the peer, and drops what is kept for it.
    void forget(PeerId peer);
    // The lane has just been given its refusal.
    void on_refusing(ContextId context, Lane lane);

    // From then on every send goes by start(), so that try_send() need not look for an observer.
    void observe(Observer* observer) {
        observer_ = observer;
        immediate_below_ = unchecked_below_ = 0;
    }
    Observer* observer() const { return observer_; }

    route::Router& router() { return router_; }

private:
    friend class SendRequest;
    using Stage = SendRequest::Stage;
    using Payload = std::span<const std::byte>;

    // After this much, bulk lets the progress loop read what is coming the other way. Two ranks that
    // exchange large messages then write into the lines that they have just read.
    static constexpr std::size_t bulk_turn_bytes = 32 << 10;

    void look_for_credit();
    void post(SendRequest& request, const Address& address, const datatype::Buffer& buffer, bool eager);
    route::Posting issue_first(SendRequest& request, route::Channel& channel);
    void make_rendezvous(SendRequest& request, Uncredited uncredited);
    void starve(SendRequest& request, const route::Channel& channel);
    static bool encloses_payload(const SendRequest& request);
    static route::Posting issue_eager(SendRequest& request, route::Channel& channel);
    static route::Posting issue_rts(SendRequest& request, route::Channel& channel);
    static route::Posting send_rts(SendRequest& request, route::Channel& channel,
                                   const datatype::Buffer& payload);
    route::Posting issue_payload(SendRequest& request, route::Channel& channel);
    void complete(SendRequest& request);
    void retire(SendRequest& request);
    void end_unmatched(SendRequest& request);
    Refusal refusal_of(const Address& address) const;

    void on_cts(PeerId peer, const wire::Cts& cts, Payload);
    void on_put_complete(PeerId peer, TransferId id);
    void on_withdrawn(PeerId peer, const wire::Withdrawn& withdrawn, Payload);

    // In device_sends.cpp.
    [[gnu::noinline]] void begin_on_device(SendRequest& request);
    [[gnu::noinline]] route::Posting issue_from_device(SendRequest& request, route::Channel& channel);
    bool may_export(const SendRequest& request, const route::Channel& channel) const;
    [[gnu::noinline]] void read_ahead(SendRequest& request);
    route::Posting issue_pieces(SendRequest& request, DeviceSend& state, route::Channel& channel);
    bool lend(SendRequest& request, DeviceSend& state, route::Channel& channel, transport::Move& move);
    void on_piece_returned(PeerId peer, TransferId id);
    [[gnu::noinline]] void end_on_device(SendRequest& request);

    route::Router& router_;
    Counters& counters_;
    Progress& progress_;
    Allowance allowance_;
    std::size_t immediate_below_;
    // Equal to immediate_below_ until a lane is refused, and then 0, so that no send checks before then.
    std::size_t unchecked_below_;
    const Contexts& contexts_;
    Transfers<SendRequest> rendezvous_;
    Observer* observer_ = nullptr;
    bool looking_for_credit_ = false;
    bool gpu_ipc_;
    std::unordered_map<const SendRequest*, DeviceSend> device_sends_;
    Transfers<DeviceSend::Lent> lent_;
};

}  // namespace hawser::p2p
