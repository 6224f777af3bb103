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

namespace hawser::p2p {

struct Outcome {
    int source = any_source;
    int tag = any_tag;
    std::size_t bytes = 0;    // Delivered into the buffer.
    std::size_t offered = 0;  // The message's own length: more than `bytes` if it was truncated.
    Fault fault = Fault::none;
    bool cancelled = false;
    PeerId failed_peer = PeerId::none;
};

// Anything that starts now and ends later. It can be started again once it is done.
class Request {
public:
    bool done() const { return done_; }

    void begin() {
        outcome = {};
        done_ = false;
    }

    void finish() {
        done_ = true;
        if (on_done) on_done(*this);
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

class Sender;
class Receiver;
class Matcher;

enum class SendMode : std::uint8_t { standard, synchronous };

class SendRequest final : public Request, private route::Outgoing {
    friend class Sender;

    enum class Stage : std::uint8_t { envelope, eager_rest, awaiting_grant, bulk };

    route::Posting issue(route::Channel& channel) override;
    void issued() override;
    void abandon() override;

    Sender* sender_;
    Address address_;
    datatype::Buffer buffer_;
    std::size_t sent_;
    std::size_t wanted_;  // How much of the buffer the receiver takes.
    TransferId id_;       // Ours while the grant is awaited, and then the receiver's.
    Stage stage_;
    bool rendezvous_;
};

class ReceiveRequest final : public Request, public Link<> {
    friend class Receiver;
    friend class Matcher;

    Pattern pattern_;
    datatype::Buffer buffer_;
    std::size_t arrived_;
    std::uint64_t serial_;  // Orders posted receives that are filed under different patterns.
    bool posted_ = false;
};

}  // namespace hawser::p2p
