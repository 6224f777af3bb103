// What a wait needs other ranks' programs to do before it can end.
#pragma once

#include <cstdint>
#include <utility>
#include <vector>

#include "p2p/request.hpp"

namespace hawser::p2p {

// What a peer is waited for.
enum class Want : std::uint8_t {
    message,     // To send.
    receive,     // To receive a synchronous or large message.
    credit,      // To receive, or make room for, a message that lacked only credit.
    attendance,  // To do its part of a collective in shared memory.
};

// The wait ends only when all of its needs are met. Leaving a need out is always safe, and what ends
// without any program's help, such as a transfer under way, is none.
class Awaited {
public:
    using Helper = std::pair<PeerId, Want>;
    using Need = std::vector<Helper>;  // Any one of them can meet it.

    friend bool operator==(const Awaited&, const Awaited&) = default;

    void add(PeerId peer, Want want) { needs_.push_back({{peer, want}}); }
    // `senders` are those whom a wildcard accepts.
    void add(const Pattern& pattern, const Group* senders);
    void add(const ReceiveRequest& request, const Group* senders = nullptr);
    void add(const SendRequest& request);
    // Tells apart the stages of one wait, which may have the same needs.
    void add_stage(std::uint64_t stage) { stage_ += stage; }

    // For a wait that ends with the first of several. `describe(index, one)` is false for a gap.
    void add_first_of(std::size_t count, FunctionRef<bool(std::size_t, Awaited&)> describe);

    // Sorts, and drops repeats.
    void tidy();
    const std::vector<Need>& needs() const { return needs_; }

private:
    std::vector<Need> needs_;
    std::uint64_t stage_ = 0;
};

}  // namespace hawser::p2p
