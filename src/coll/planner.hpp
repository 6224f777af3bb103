// Plans one collective operation: chooses its algorithms, and joins an intercommunicator's groups.
#pragma once

#include <cstdint>
#include <span>

#include "coll/algorithms/chosen.hpp"
#include "coll/collectives.hpp"

namespace hawser::coll {

struct Neighbours {
    std::span<const int> sources;  // A negative rank is nobody.
    std::span<const int> destinations;
    bool cartesian;
};

// Make one, and call one of its functions. They have MPI's meanings, and the arguments that MPI
// calls insignificant at a rank are not looked at. For MPI_IN_PLACE, `mine` is its block of `all`.
class Planner {
public:
    // For the library's own operations, which are made of messages alone.
    Planner(Collectives& collectives, Form form)
        : collective_(collectives.resources().take()),
          remote_(collectives.remote()),
          hierarchy_(collectives.hierarchy()),
          tag_(collectives.next_tag(form)),
          local_(collective_.schedule(), collectives.local(), Lane::collective, tag_,
                 hierarchy_ ? hierarchy_->spread : Spread::one_host) {}
    // For a call of the program's, which may have stages. Unless it is persistent, it must be started before
    // the next is planned.
    Planner(Collectives& collectives, Form form, Procedure procedure);
    // For an operation that is not the whole communicator's.
    Planner(Collective collective, const Steps& steps) : collective_(std::move(collective)), local_(steps) {}

    Collective barrier();
    Collective bcast(const datatype::Buffer& data, int root);
    Collective gather(const datatype::Buffer& mine, Blocks all, Lengths lengths, int root);
    Collective scatter(Blocks all, const datatype::Buffer& mine, Lengths lengths, int root);
    Collective allgather(const datatype::Buffer& mine, Blocks all, Lengths lengths);
    Collective allgather_both(const datatype::Buffer& mine, PackedBlocks local, PackedBlocks remote);
    // In place, `sent` and `received` are the same blocks.
    Collective alltoall(Blocks sent, Blocks received, Lengths lengths, bool in_place = false);
    // Blocks go by their neighbour's place in its list.
    Collective exchange(const Neighbours& neighbours, Blocks sent, Blocks received);

    Collective reduce(const Operands& operands, datatype::Reduction reduction, int root);
    Collective allreduce(const Operands& operands, datatype::Reduction reduction);
    Collective reduce_scatter(const Operands& operands, datatype::Reduction reduction,
                              FunctionRef<std::int64_t(int rank)> count_for);
    // Not on an intercommunicator.
    Collective scan(const Operands& operands, datatype::Reduction reduction);
    Collective exscan(const Operands& operands, datatype::Reduction reduction);

    // For steps of the caller's own, before and after the operation's.
    Schedule& schedule() const { return collective_.schedule(); }

private:
    Steps bridge() const { return {schedule(), *remote_, Lane::bridge, tag_}; }
    Collective planned() { return std::move(collective_); }

    // The levels that the operation follows, and steps with the slots that go with those.
    std::pair<Steps, Levels> arrange(CollectiveKind kind) const;
    bool goes_by_tree(CollectiveKind kind, const datatype::Buffer& mine, Blocks all, Lengths lengths,
                      int root) const;
    void allgather_locally(const datatype::Buffer& mine, Blocks all, Lengths lengths) const;
    void swap_with_remote(const datatype::Buffer& ours, const datatype::Buffer& theirs) const;
    void exchange_with_remote(Blocks sent, Blocks received) const;
    datatype::Buffer reduce_to_leader(const Operands& operands) const;

    Collective collective_;
    const Team* remote_ = nullptr;
    const Hierarchy* hierarchy_ = nullptr;
    Medium* slots_ = nullptr;
    Medium* rdma_ = nullptr;
    int tag_ = 0;
    Steps local_;
};

}  // namespace hawser::coll
