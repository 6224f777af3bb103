// A group with the contexts in which its members match messages: all that it takes to talk.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "group/group.hpp"

namespace hawser {

// Chosen by the process that receives in it, so creating one needs no agreement.
enum class ContextId : std::uint32_t {};

// Within a context, messages of different lanes never match each other.
enum class Lane : std::uint8_t {
    user,
    collective,  // Among a communicator's own group.
    bridge,      // Collective traffic between the two groups of an intercommunicator.
    creation,    // Making communicators by calls that only some members take part in.
};
inline constexpr int lane_count = 4;

inline constexpr int any_source = -1;
inline constexpr int any_tag = -2;

// Where a message goes, and how its receiver will know it. Tags are never negative.
struct Address {
    PeerId peer;
    ContextId context;
    Lane lane;
    int source;
    int tag;
    ContextId own_context{};  // The sender's, which says whether the lane is still open.
};

// The messages that a receive accepts.
struct Pattern {
    PeerId peer;  // `none` with any_source.
    ContextId context;
    Lane lane;
    int source;
    int tag;
};

// An intercommunicator is two teams with the same `rank` and `own` context: one for each group.
class Team {
public:
    // `contexts` has each member's, in rank order, or one that all of them share.
    Team(Ref<const Group> members, int rank, ContextId own, std::vector<ContextId> contexts)
        : group_(std::move(members)),
          size_(group_->size()),
          rank_(rank),
          own_(own),
          common_(contexts.front()) {
        if (std::count(contexts.begin(), contexts.end(), common_) != std::ssize(contexts))
            contexts_ = std::move(contexts);
    }

    const Group& group() const { return *group_; }
    int size() const { return size_; }
    // This process's rank in its own group, which its messages carry as their source.
    int rank() const { return rank_; }
    ContextId own_context() const { return own_; }
    ContextId context_of(int member) const { return contexts_.empty() ? common_ : contexts_[member]; }

    Address to(int member, Lane lane, int tag) const {
        return {(*group_)[member], context_of(member), lane, rank_, tag, own_};
    }
    Pattern from(int source, Lane lane, int tag) const {
        return {source == any_source ? PeerId::none : (*group_)[source], own_, lane, source, tag};
    }

private:
    Ref<const Group> group_;
    int size_;
    int rank_;
    ContextId own_;
    ContextId common_;
    std::vector<ContextId> contexts_;
};

}  // namespace hawser
