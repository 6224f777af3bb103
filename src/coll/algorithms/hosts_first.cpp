#include "coll/algorithms/hosts_first.hpp"

#include "coll/algorithms/chosen.hpp"
#include "coll/algorithms/elements.hpp"

namespace hawser::coll {

using datatype::Buffer;

namespace {

// The root leads its own island, which saves it a hop. Each other is led by its lowest rank.
std::span<const int> leaders_of(const Steps& steps, const Islands& islands, int root) {
    const std::span<const int> firsts = islands.firsts();
    if (firsts[islands.of(root)] == root) return firsts;
    auto* leaders = reinterpret_cast<int*>(steps.scratch(firsts.size_bytes()));
    std::copy(firsts.begin(), firsts.end(), leaders);
    leaders[islands.of(root)] = root;
    return {leaders, firsts.size()};
}

struct Levels {
    Levels(const Steps& steps, const Islands& islands, int root = 0)
        : island(islands.of(steps.rank())),
          within(steps.among(islands.members(island), islands.place(steps.rank()))),
          between(steps.among(leaders_of(steps, islands, root), island, Spread::across_hosts)),
          leader(island == islands.of(root) ? islands.place(root) : 0) {}

    bool leads() const { return within.rank() == leader; }

    int island;
    Steps within;
    Steps between;  // For a leader alone.
    int leader;     // Its rank within.
};

// Returns the leader's operands for the next level.
Operands reduce_to_leader(const Levels& levels, const Operands& operands) {
    if (levels.within.size() == 1) return operands;
    reduce_as_chosen(levels.within, operands, levels.leader);
    levels.within.wait();
    return {operands.result, operands.result, operands.count};
}

void spread_from_leader(const Levels& levels, const Buffer& data) {
    levels.within.wait();
    if (levels.within.size() > 1) bcast_as_chosen(levels.within, data, levels.leader);
}

}  // namespace

void barrier_hosts_first(const Steps& steps, const Islands& islands) {
    const Levels levels(steps, islands);
    const Buffer token = Buffer::raw(&barrier_token, 1);
    const PackedBlocks heard{steps.scratch(levels.leads() ? levels.within.size() : 1), 1};
    gather_binomial(levels.within, token, heard, levels.leader);
    if (levels.leads()) barrier_dissemination(levels.between);
    spread_from_leader(levels, heard(0));
}

void bcast_hosts_first(const Steps& steps, const Islands& islands, const Buffer& data, int root) {
    const Levels levels(steps, islands, root);
    if (levels.leads()) bcast_as_chosen(levels.between, data, islands.of(root));
    spread_from_leader(levels, data);
}

// The blocks travel packed, island by island. Where the result is laid out so, they use its memory.
void allgather_hosts_first(const Steps& steps, const Islands& islands, const Buffer& mine, Blocks all) {
    const Levels levels(steps, islands);
    const std::span<const int> ranks = islands.ranks();
    std::byte* held = all(ranks[0]).base;
    bool laid_out_so = true;
    auto* offsets = reinterpret_cast<std::size_t*>(steps.scratch((ranks.size() + 1) * sizeof(std::size_t)));
    offsets[0] = 0;
    for (int index = 0; index < steps.size(); ++index) {
        const Buffer block = all(ranks[index]);
        laid_out_so = laid_out_so && !block.layout && block.base == held + offsets[index];
        offsets[index + 1] = offsets[index] + block.bytes;
    }
    if (!laid_out_so) held = steps.scratch(offsets[steps.size()]);
    const auto packed = [&](int first, int end) {
        return Buffer{held + offsets[first], offsets[end] - offsets[first]};
    };
    const int start = islands.start(levels.island);
    const auto of_member = [&](int place) { return packed(start + place, start + place + 1); };
    const auto of_island = [&](int island) {
        return packed(islands.start(island), islands.start(island + 1));
    };

    gather_linear(levels.within, mine, of_member, levels.leader);
    steps.wait();
    if (levels.leads())
        allgather_as_chosen(levels.between, of_island(levels.island), of_island, Lengths::varied);
    spread_from_leader(levels, packed(0, steps.size()));
    steps.wait();
    for (int index = 0; index < steps.size(); ++index)
        steps.copy(packed(index, index + 1), all(ranks[index]));
}

void reduce_hosts_first(const Steps& steps, const Islands& islands, const Operands& operands, int root) {
    const Levels levels(steps, islands, root);
    Operands own = operands;
    if (steps.rank() != root && levels.leads() && levels.within.size() > 1)
        own.result = Elements(steps).scratch(operands.count);
    const Operands partial = reduce_to_leader(levels, own);
    if (levels.leads()) reduce_as_chosen(levels.between, partial, islands.of(root));
}

void allreduce_hosts_first(const Steps& steps, const Islands& islands, const Operands& operands) {
    const Levels levels(steps, islands);
    const Operands partial = reduce_to_leader(levels, operands);
    if (levels.leads()) allreduce_as_chosen(levels.between, partial);
    spread_from_leader(levels, Elements(steps).buffer(operands.result, {0, operands.count}));
}

}  // namespace hawser::coll
