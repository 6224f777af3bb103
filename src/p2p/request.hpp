// Sends and receives in flight. Whoever starts one owns it, and keeps it still until it is done.
#pragma once

#include <cstddef>
#include <cstdint>

#include "base/function_ref.hpp"
#include "base/list.hpp"
#include "base/result.hpp"
#include "datatype/buffer.hpp"
#include "group/team.hpp"
#include "route/outgoing.hpp"
#include "transport/mover.hpp"

namespace hawser::p2p {

// In the two lanes of collectives, a message's source may carry a label above this many bits of rank.
// Matching ignores the label, and the receive's outcome has the source with it.
inline constexpr int rank_bits = 21;

struct Outcome {
    int source = any_source;
    int tag = any_tag;
    std::size_t bytes = 0;    // Delivered into the buffer.
    std::size_t offered = 0;  // The message's own length: more than `bytes` if it was truncated.
    Fault fault = Fault::none;
    bool cancelled = false;
    // In a mismatch of collectives: the coll::Procedure that another member called, or 0 if unknown.
    std::uint8_t other_procedure = 0;
    PeerId failed_peer = PeerId::none;
};

// Why a lane of a context takes no more messages, if it does not.
struct Refusal {
    explicit operator bool() const { return fault != Fault::none; }
    Outcome outcome() const { return {.fault = fault, .failed_peer = failed_peer}; }

    Fault fault = Fault::none;
    PeerId failed_peer = PeerId::none;
};

// Anything that starts now and ends later. It can be started again once it is done.
class Request {
public:
    bool done() const { return done_; }
    const bool* done_flag() const { return &done_; }

    void begin() {
        outcome = {};
        done_ = false;
    }

    void finish() {
        done_ = true;
        if (on_done) on_done(*this);
    }

    void fail(PeerId peer) { refuse({Fault::peer_failed, peer}); }

    void refuse(Refusal refusal) {
        outcome.fault = refusal.fault;
        outcome.failed_peer = refusal.failed_peer;
        finish();
    }

    void finish_cancelled() {
        outcome.cancelled = true;
        finish();
    }

    Outcome outcome;
    // Runs inside a handler, or inside the call that starts the request. It must not wait, start
    // other requests or destroy anything: for those it defers a Task.
    FunctionRef<void(Request&)> on_done;

private:
    bool done_ = true;
};

// Names a transfer to its peer. Never reused.
using TransferId = std::uint64_t;

class Awaited;
class Sender;
class Receiver;
class Matcher;

enum class SendMode : std::uint8_t { standard, synchronous };

// Whether a send is a rendezvous only for want of credit, and if so whether it is the first such
// since credit last came.
enum class Uncredited : std::uint32_t { no, newly, still };

struct ByContext;  // Among the rendezvous sends of the sender's own context.

class SendRequest final : public Request, private route::Outgoing, public Link<ByContext> {
public:
    SendRequest() {}  // Not `= default`, which would zero it: starting it sets what it needs.

    // Whether it is at least this long, and its receiver has yet to say how it is to come.
    bool awaits_cts(std::size_t bytes) const {
        return stage_ == Stage::awaiting_cts && buffer_.bytes >= bytes;
    }

private:
    friend class Awaited;
    friend class Sender;

    enum class Stage : std::uint8_t {
        eager,
        eager_rest,
        rts,
        awaiting_cts,
        put,       // The mover has yet to be asked.
        posted,    // The mover has it.
        put_done,  // The receiver has yet to be told.
        frames,
    };

    route::Posting issue(route::Channel& channel) override;
    void issued() override;
    void abandon() override;

    Sender* sender_;
    Address address_;
    datatype::Buffer buffer_;
    Stage stage_;
    std::size_t next_;  // The range that is still to be sent.
    std::size_t end_;

    // For a rendezvous alone.
    TransferId id_;  // 0 for an eager send.
    TransferId receive_;
    transport::Key target_;
    Uncredited uncredited_;
};

class ReceiveRequest final : public Request, public Link<> {
public:
    ReceiveRequest() {}  // Not `= default`, which would zero it: starting it sets what it needs.

    const Pattern& pattern() const { return pattern_; }
    const datatype::Buffer& buffer() const { return buffer_; }

private:
    friend class Awaited;
    friend class DeviceReceives;
    friend class Receiver;
    friend class Matcher;

    Pattern pattern_;
    datatype::Buffer buffer_;
    std::uint64_t serial_;  // Orders receives that are indexed under different patterns. Else 0.
    std::size_t arrived_;

    // For a rendezvous alone.
    TransferId id_;
    TransferId send_;
};

}  // namespace hawser::p2p
