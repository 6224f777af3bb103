// The medium of ranks that share memory: each writes into slots that the others read, with no matching.
#pragma once

#include <optional>

#include "coll/medium.hpp"
#include "coll/slots/slot_stage.hpp"
#include "coll/slots/tree_stage.hpp"

namespace hawser::coll {

class SharedSlots final : public Medium, public Link<SharedSlots> {
public:
    // Null unless there are several members, all of which share this process's memory. A persistent request's
    // slots have its communicator's as their `parent`, and a `tag` of their own.
    static std::unique_ptr<SharedSlots> create(Resources& resources, Members members, int tag,
                                               SharedSlots* parent);
    SharedSlots(Resources& resources, Members members, int tag, SharedSlots* parent);

    bool suits(const StageCall& call) const override {
        return call.divisible() && !call.empty() && choice_.uses_slots(call.kind, size_, call.bytes());
    }
    bool established() const override { return rounds_.has_value(); }

    // Whether the call would be a single stage, with nothing to set up and no other stage ahead of it.
    bool runs_inline(const StageCall& call) const { return serves_whole_team_ && idle() && suits(call); }
    template <CollectiveKind Kind>
    const p2p::Outcome& run_inline(const StageCall& call) {
        static constexpr p2p::Outcome success;
        counters_.add(Counter::collectives_direct);
        const CallHeader header{call.bytes(), Kind, static_cast<std::uint8_t>(call.root)};
        if (!tree_ || !ran_by_tree(call, header))
            slots::SlotStage<true>(*rounds_, call, header).advance(Kind);
        return rounds_->faulted() ? inline_fault_ = rounds_->take_fault() : success;
    }

private:
    bool admits(std::uint64_t number) override;
    void advance(Stage& stage) override;
    std::uint64_t position() const override {
        return running_ ? running_->position() : running_by_tree_ ? running_by_tree_->position() : 0;
    }
    void describe_running(p2p::Awaited& awaited) const override { rounds_->describe(awaited); }

    // It takes a copy, so that the caller's has no address and can stay in registers.
    [[gnu::noinline]] bool ran_by_tree(StageCall call, CallHeader header);
    void invite();
    void take_invitations();

    bool serves_whole_team_ = false;  // It is also established.
    int size_;
    const Choice& choice_;
    Counters& counters_;
    std::optional<slots::Rounds> rounds_;
    std::unique_ptr<slots::Tree> tree_;
    std::optional<slots::SlotStage<false>> running_;
    std::optional<slots::TreeStage> running_by_tree_;
    p2p::Outcome inline_fault_;
    std::uint64_t counted_call_ = 0;

    // For setting up.
    Resources& resources_;
    int tag_;
    List<SharedSlots, SharedSlots> siblings_;  // A communicator's own slots, and its persistent requests'.
    SharedSlots& parent_;
    std::unique_ptr<slots::SlotMemory> memory_;
    std::uint64_t calls_ = 0;      // Those that it would have served.
    std::uint64_t last_call_ = 0;  // The number of the last of them.
    // Setting up costs about as much as slots save in that many calls, and they are large.
    std::uint64_t next_attempt_ = calls_between_attempts;
    std::uint64_t give_up_at_ = 0;
};

}  // namespace hawser::coll
