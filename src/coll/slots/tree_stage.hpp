// The algorithms of a stage in shared slots that follow a Tree.
//
// Members pass data on, so one that meets a fault still takes every step. It then publishes the cause in
// place of data, and all who depend on it get the error too.
#pragma once

#include "coll/slots/tree.hpp"
#include "coll/stage_call.hpp"

namespace hawser::coll::slots {

class TreeStage {
public:
    // Whether the call is one for this class. Every member gets the same answer.
    static bool suits(const Tree& tree, const Rounds& rounds, const StageCall& call);

    // With `waits`, advance() waits for other members.
    TreeStage(Rounds& rounds, Tree& tree, const StageCall& call, CallHeader header, bool waits)
        : rounds_(rounds), tree_(tree), call_(call), header_(header), bytes_(call.bytes()), waits_(waits) {}

    // True when it is over. Otherwise it may be called again.
    bool advance();
    std::uint64_t position() const { return round_ + step_; }

private:
    struct Range {
        std::size_t start;
        std::size_t length;
    };

    bool combine_in_three_steps(Groups& groups);
    bool bcast_by_inboxes();
    bool bcast_by_rings();
    bool reduce_whole();
    bool reduce_in_slices();
    bool take_slicing_step(Range chunk);
    bool allgather();

    bool exchange(std::span<Partner> partners, const std::byte* value);
    bool post(Readers readers, std::size_t bytes, FunctionRef<void(std::byte*)> fill);
    bool read(int member, Round round, const std::byte*& chunk);
    bool read_all(std::span<const int> members, Round round, Chunks& chunks, bool own_too);
    void reduce_into(std::byte* result, const Chunks& operands, std::size_t count, std::size_t length) const;
    void account(Readers readers, std::size_t bytes) const;
    void start(Round rounds) {
        if (round_ == 0) round_ = rounds_.take(rounds);
    }

    Rounds& rounds_;
    Tree& tree_;
    const StageCall& call_;
    CallHeader header_;
    std::size_t bytes_;
    bool waits_;
    // How far it has come.
    Round round_ = 0;  // The one that it is to write in next.
    std::size_t done_bytes_ = 0;
    std::size_t step_ = 0;
    std::size_t read_ = 0;
    bool offered_ = false;
};

}  // namespace hawser::coll::slots
