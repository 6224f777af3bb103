// Point-to-point messages: the face that this layer shows to those above it.
#pragma once

#include <memory>
#include <optional>

#include "p2p/revoker.hpp"
#include "p2p/stall_probe.hpp"
#include "p2p/watchdog.hpp"

namespace hawser::p2p {

class Messenger {
public:
    Messenger(Services& services, route::Router& router, const PeerTable& peers);

    Services& services() { return services_; }
    route::Router& router() { return router_; }

    // Contexts opened in the same order on fresh engines have the same ids, which is how the first
    // communicators need no exchange. Closing one drops the messages that nobody received.
    Context open_context() { return contexts_.open(); }
    Contexts& contexts() { return contexts_; }
    Waits& waits() { return waits_; }
    Revoker& revoker() { return revoker_; }
    // Whether any peer has ever failed, or any lane been refused.
    bool troubled() const { return receiver_.troubled(); }

    // Null for none.
    void observe(Observer* observer) {
        sender_.observe(observer);
        receiver_.observe(observer);
        waits_.observe(observer);
    }
    Observer* observer() const { return sender_.observer(); }

    // Sends a small message at once, with no request, or returns false having done nothing.
    bool try_send(const Address& address, const datatype::Buffer& buffer) {
        return sender_.try_send(address, buffer);
    }

    // The buffer, and its datatype, must outlive the request. Either may finish before it returns.
    // A send may poll, so it is not for handlers. If either throws, its request has not begun.
    void send(SendRequest& request, const Address& address, const datatype::Buffer& buffer,
              SendMode mode = SendMode::standard) {
        sender_.start(request, address, buffer, mode);
    }
    void receive(ReceiveRequest& request, const Pattern& pattern, const datatype::Buffer& buffer) {
        receiver_.start(request, pattern, buffer);
    }

    // Either way the request still finishes; its outcome says whether it was cancelled.
    void cancel(SendRequest& request) { sender_.cancel(request); }
    void cancel(ReceiveRequest& request) { receiver_.cancel(request); }
    // For a receive that has not matched.
    void refuse(ReceiveRequest& request, Refusal refusal) { receiver_.refuse(request, refusal); }

    // What a receive would get now, if anything. A dead source gives an outcome with a fault.
    std::optional<Outcome> probe(const Pattern& pattern) { return receiver_.probe(pattern); }
    // Takes the message that probe() found out of matching, for the receive() below.
    std::unique_ptr<Message> claim(const Pattern& pattern) { return receiver_.claim(pattern); }
    void receive(ReceiveRequest& request, std::unique_ptr<Message> message, const datatype::Buffer& buffer) {
        receiver_.start(request, std::move(message), buffer);
    }

    // Progress::wait_until(), for a wait on other ranks. `describe(Awaited&)` says what it still
    // needs of them, and is called only if it stalls.
    template <typename Predicate, typename Describe>
    void wait_until(Predicate&& done, Describe&& describe) {
        if (!services_.progress.spin_until(done)) waits_.wait(done, describe);
    }
    void wait(const SendRequest& request) {
        wait_until([&] { return request.done(); }, [&](Awaited& awaited) { awaited.add(request); });
    }
    // `senders` is the team that the receive's pattern came from.
    void wait(const ReceiveRequest& request, const Team& senders) {
        wait_until([&] { return request.done(); },
                   [&](Awaited& awaited) { awaited.add(request, &senders.group()); });
    }

    // For a call that tests and returns, when it has not found what it wanted. `describe` is as above.
    template <typename Describe>
    [[gnu::always_inline]] void note_unmet(Describe&& describe) {
        if (watches_polls()) [[unlikely]] {
            const auto copy = describe;  // So that only this path keeps it in memory.
            record_unmet(copy);
        }
    }
    bool watches_polls() const { return reporter_.asked() || watchdog_.running(); }

    // Drops all that is kept for a peer that will send nothing more: its credit and its unreceived
    // messages. A request that names it fails. Not from a handler.
    void forget(PeerId peer);
    // Visits the one or two teams of every communicator.
    void for_each_team(FunctionRef<void(const Team&)> visit);

    // Whether nothing is waiting to be sent, and no matched receive still expects data.
    bool settled() const { return router_.idle() && receiver_.idle(); }

private:
    void on_peer_failed(PeerId peer);
    void on_probe(PeerId peer, const wire::Probe& probe, std::span<const std::byte>);
    [[gnu::noinline]] void record_unmet(Waits::Description describe);
    bool on_deadlock(const WaitGraph& deadlock);

    Services& services_;
    route::Router& router_;
    Contexts contexts_;
    Sender sender_;
    Receiver receiver_;
    Revoker revoker_;
    Waits waits_;
    StallProbe probe_;
    ActivityReporter reporter_;
    Watchdog watchdog_;
    PeerId self_;
};

}  // namespace hawser::p2p
