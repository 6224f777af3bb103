// What the checkers of a job's ranks tell each other. Ranks are the job's, and contexts are the receiver's.
#pragma once

#include <variant>

#include "api/check/order.hpp"
#include "api/check/signature.hpp"
#include "group/team.hpp"
#include "job/finding.hpp"

namespace hawser::api::checking {

// Names an answer that a rank awaits. Zero asks for none.
using Ticket = std::uint64_t;

// It goes just before its message.
struct SendNote {
    Ticket ticket = 0;
    Role role{};
    ContextId context{};
    int tag = 0;
    Signature signature;
    std::uint64_t content = 0;  // See PendingBuffers::content_of().
    job::Party sender;
    std::string communicator;
    Order order;
};

// A member's part in a collective call, for the communicator's first member to compare.
struct CollectiveNote {
    // What the member gives to a rank, or expects from it.
    struct Share {
        int rank = every_rank;
        Signature signature;
    };
    struct Terms {
        bool valid = true;  // Otherwise the call is about to fail, and the rest means nothing.
        int root = job::unspecified;
        std::string root_argument;
        std::string op;
        int assertion = 0;
        std::vector<Share> given;  // One for `every_rank`, or else by rank.
        std::vector<Share> expected;
    };

    Ticket ticket = 0;
    ContextId context{};
    std::uint64_t number = 0;  // Of the call, on its communicator.
    int members = 0;
    int side = 0;  // The two groups of an intercommunicator are 1 and 2.
    job::Party member;
    std::string communicator;
    Terms terms;
    Order order;
};

// A receive has matched the send, or all members have made the collective call.
struct AnswerNote {
    Ticket ticket = 0;
    Order order;
};

enum class EpochKind : std::uint8_t { none, fence, start, passive };

// A one-sided access, for its target.
struct AccessNote {
    ContextId window{};
    EpochKind epoch{};
    std::uint64_t number = 0;  // Of the fence, or of the start among the origin's for this target.
    Footprint footprint;       // Within the window.
    bool writes = false;
    bool atomic = false;
    Signature element;  // Of an atomic one.
    job::Party origin;
    Order order;
};

// MPI_Win_start has asserted that the target's MPI_Win_post is over.
struct StartNote {
    ContextId window{};
    std::uint64_t number = 0;
    job::Party origin;
};

using Note = std::variant<SendNote, CollectiveNote, AnswerNote, AccessNote, StartNote>;

}  // namespace hawser::api::checking
