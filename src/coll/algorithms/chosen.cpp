#include "coll/algorithms/chosen.hpp"

namespace hawser::coll {

using datatype::Buffer;

namespace {

std::size_t total_bytes(Blocks blocks, Lengths lengths, int count) {
    if (lengths == Lengths::equal) return count * blocks(0).bytes;
    std::size_t bytes = 0;
    for (int rank = 0; rank < count; ++rank) bytes += blocks(rank).bytes;
    return bytes;
}

}  // namespace

void bcast_as_chosen(const Steps& steps, const Buffer& data, int root) {
    if (steps.choose(Family::bcast, data.bytes) == Algorithm::binomial)
        bcast_binomial(steps, data, root);
    else
        bcast_scatter_allgather(steps, data, root);
}

void allgather_as_chosen(const Steps& steps, const Buffer& mine, Blocks all, Lengths lengths) {
    const std::size_t bytes = total_bytes(all, lengths, steps.size());
    if (steps.choose(Family::allgather, bytes) == Algorithm::ring)
        allgather_ring(steps, mine, all);
    else
        allgather_bruck(steps, mine, all, bytes);
}

void reduce_as_chosen(const Steps& steps, const Operands& operands, int root) {
    if (steps.choose(Family::reduce, vector_bytes(steps, operands)) == Algorithm::binomial)
        reduce_binomial(steps, operands, root);
    else
        reduce_halving_gather(steps, operands, root);
}

void allreduce_as_chosen(const Steps& steps, const Operands& operands) {
    switch (steps.choose(Family::allreduce, vector_bytes(steps, operands))) {
        case Algorithm::halving_doubling: return allreduce_halving_doubling(steps, operands);
        case Algorithm::pairwise_ring: return allreduce_pairwise_ring(steps, operands);
        default: allreduce_recursive_doubling(steps, operands);
    }
}

}  // namespace hawser::coll
