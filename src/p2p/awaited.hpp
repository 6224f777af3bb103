// What a wait needs other ranks' programs to do before it can end.
#pragma once

#include <cstdint>
#include <optional>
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

    // What a user is told of a need.
    struct Detail {
        Want want;
        PeerId peer;  // `none` for any.
        std::optional<ContextId> context{};
        Lane lane = Lane::collective;
        int tag = any_tag;
        std::size_t bytes = 0;
    };

    Awaited() = default;
    // One that also keeps the details of its first few needs.
    static Awaited in_detail() { return {8, false}; }
    // One whose needs name every rank that the wait may depend on. They prove nothing.
    static Awaited inclusive() { return {0, true}; }

    bool operator==(const Awaited& other) const { return needs_ == other.needs_ && stage_ == other.stage_; }

    void add(const Detail& detail);
    void add(PeerId peer, Want want) { add(Detail{want, peer}); }
    void add_attendance(const Team& team, int member) {
        add(Detail{Want::attendance, team.group()[member], team.own_context()});
    }
    // `senders` are those whom a wildcard accepts.
    void add(const Pattern& pattern, const Group* senders);
    void add(const ReceiveRequest& request, const Group* senders = nullptr);
    void add(const SendRequest& request);
    // For a need that some rank can meet, though this one cannot know which.
    void add_anyone() { note({Want::attendance, PeerId::none}); }
    // One of the ranks that may be able to.
    void add_candidate(PeerId peer) {
        if (inclusive_) add(peer, Want::attendance);
    }
    // Tells apart the stages of one wait, which may have the same needs.
    void add_stage(std::uint64_t stage) { stage_ += stage; }

    // For a wait that ends with the first of several. `describe(index, one)` is false for a gap.
    void add_first_of(std::size_t count, FunctionRef<bool(std::size_t, Awaited&)> describe);

    // Sorts, and drops repeats.
    void tidy();
    const std::vector<Need>& needs() const { return needs_; }

    // These three are for one that was made in detail.
    const std::vector<Detail>& details() const { return details_; }
    std::size_t detail_count() const { return detail_count_; }
    // A want of credit is the library's to meet.
    bool needs_a_program() const { return detail_count_ != 0 && !wants_credit_; }

private:
    Awaited(std::size_t most_details, bool inclusive) : most_details_(most_details), inclusive_(inclusive) {}

    void note(const Detail& detail);

    std::size_t most_details_ = 0;
    std::vector<Detail> details_;
    std::size_t detail_count_ = 0;
    bool wants_credit_ = false;
    bool inclusive_ = false;
    const Group* last_senders_ = nullptr;  // Spares an inclusive one a copy of them for each wildcard.
    std::vector<Need> needs_;
    std::uint64_t stage_ = 0;
};

}  // namespace hawser::p2p
