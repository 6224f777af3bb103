#include "coll/algorithms/by_level.hpp"

#include "coll/algorithms/elements.hpp"

namespace hawser::coll {

using datatype::Buffer;

namespace {

constexpr std::size_t most_leaders = 8;
constexpr std::size_t least_led_part = 256 << 10;

// The root leads its own domain, which saves it a hop. Each other is led by its lowest member.
RankSeries leaders_of(const Level& level, int root) {
    return level.leaders().with(level.domain_of(root), root);
}

RankSeries leaders_of_part(const Steps& steps, const Level& level, int index, int parts) {
    if (index == 0) return level.leaders();
    const std::span leaders(reinterpret_cast<int*>(steps.scratch(level.count() * sizeof(int))),
                            level.count());
    for (int domain = 0; domain < level.count(); ++domain) {
        const RankSeries members = level.series_of(domain);
        leaders[domain] = members[index * members.size() / parts];
    }
    return {leaders};
}

// This rank's part in the innermost of some levels.
struct Split {
    Split(const Steps& steps, Levels levels, const RankSeries& leaders)
        : level(levels.front()),
          outer(levels.subspan(1)),
          domain(level.domain_of(steps.rank())),
          within(steps.among(level.series_of(domain), level.place(steps.rank())).with_slots(steps.slots())),
          between(steps.among(leaders, domain, steps.spread())),
          leader(level.place(leaders[domain])) {}
    Split(const Steps& steps, Levels levels, int root = 0)
        : Split(steps, levels, leaders_of(levels.front(), root)) {}

    bool leads() const { return within.rank() == leader; }

    const Level& level;
    Levels outer;
    int domain;
    Steps within;
    Steps between;  // For a leader alone.
    int leader;     // Its rank within.
};

// Returns the leader's operands for the next level.
Operands reduce_to_leader(const Split& split, const Operands& operands) {
    if (split.within.size() == 1) return operands;
    reduce_as_chosen(split.within, operands, split.leader);
    split.within.wait();
    return {operands.result, operands.result, operands.count};
}

void spread_from_leader(const Split& split, const Buffer& data) {
    split.within.wait();
    if (split.within.size() > 1) bcast_as_chosen(split.within, data, split.leader);
}

}  // namespace

void barrier_by_level(const Steps& steps, Levels levels) {
    if (levels.empty()) return steps.in_slots_or(StageCall::barrier(), [&] { barrier_dissemination(steps); });
    const Split split(steps, levels);
    const PackedBlocks heard{steps.scratch(split.leads() ? split.within.size() : 1), 1};
    *heard.base = barrier_token;
    split.within.in_slots_or(StageCall::barrier(), [&] {
        gather_binomial(split.within, Buffer(&barrier_token, 1), heard, split.leader);
    });
    if (split.leads()) barrier_by_level(split.between, split.outer);
    spread_from_leader(split, heard(0));
}

void bcast_by_level(const Steps& steps, Levels levels, const Buffer& data, int root) {
    if (levels.empty()) return bcast_as_chosen(steps, data, root);
    const Split split(steps, levels, root);
    if (split.leads()) bcast_by_level(split.between, split.outer, data, split.level.domain_of(root));
    spread_from_leader(split, data);
}

// The blocks travel packed, domain by domain. Where the result is laid out so, they use its memory.
void allgather_by_level(const Steps& steps, Levels levels, const Buffer& mine, Blocks all, Lengths lengths) {
    if (levels.empty()) return allgather_as_chosen(steps, mine, all, lengths);
    const Split split(steps, levels);
    const std::span<const int> ranks = split.level.sorted();
    Buffer held = all(ranks[0]);
    bool laid_out_so = true;
    auto* offsets = reinterpret_cast<std::size_t*>(steps.scratch((ranks.size() + 1) * sizeof(std::size_t)));
    offsets[0] = 0;
    for (int index = 0; index < steps.size(); ++index) {
        const Buffer block = all(ranks[index]);
        laid_out_so = laid_out_so && block.plain() && std::cmp_equal(held.distance_to(block), offsets[index]);
        offsets[index + 1] = offsets[index] + block.bytes;
    }
    if (!laid_out_so) held = {steps.scratch(offsets[steps.size()]), offsets[steps.size()]};
    const auto packed = [&](int first, int end) {
        return held.slice(offsets[first], offsets[end] - offsets[first]);
    };
    const int start = split.level.start(split.domain);
    const auto of_member = [&](int place) { return packed(start + place, start + place + 1); };
    const auto of_domain = [&](int domain) {
        return packed(split.level.start(domain), split.level.start(domain + 1));
    };

    gather_linear(split.within, mine, of_member, split.leader);
    steps.wait();
    if (split.leads())
        allgather_by_level(split.between, split.outer, of_domain(split.domain), of_domain, Lengths::varied);
    spread_from_leader(split, packed(0, steps.size()));
    steps.wait();
    for (int index = 0; index < steps.size(); ++index)
        steps.copy(packed(index, index + 1), all(ranks[index]));
}

void reduce_by_level(const Steps& steps, Levels levels, const Operands& operands, int root) {
    if (levels.empty()) return reduce_as_chosen(steps, operands, root);
    const Split split(steps, levels, root);
    Operands own = operands;
    if (steps.rank() != root && split.leads() && split.within.size() > 1)
        own.result = Elements(steps).scratch(operands.count);
    const Operands partial = reduce_to_leader(split, own);
    if (split.leads()) reduce_by_level(split.between, split.outer, partial, split.level.domain_of(root));
}

// A long vector is cut into parts, each with leaders of its own. Those work at the same time, on cores that
// are spread over their hosts and so through all of their adapters.
void allreduce_by_level(const Steps& steps, Levels levels, const Operands& operands) {
    if (levels.empty()) return allreduce_as_chosen(steps, operands);
    const Level& level = levels.front();
    const auto parts = static_cast<int>(std::clamp<std::size_t>(
        vector_bytes(steps, operands) / least_led_part, 1,
        std::min<std::size_t>(most_leaders, std::max(1, steps.size() / level.count()))));
    const Elements elements(steps);
    const auto each_part = [&](auto&& write_steps) {
        for (int index = 0; index < parts; ++index) {
            const Range range = part(EvenParts(operands.count, parts), index);
            write_steps(Split(steps, levels, leaders_of_part(steps, level, index, parts)),
                        Operands{elements.at(operands.input, range.first),
                                 elements.at(operands.result, range.first), range.count});
        }
    };
    each_part(reduce_to_leader);
    each_part([](const Split& split, Operands own) {
        if (split.within.size() > 1) own.input = own.result;
        if (split.leads()) allreduce_by_level(split.between, split.outer, own);
    });
    each_part([&](const Split& split, const Operands& own) {
        spread_from_leader(split, elements.buffer(own.result, {0, own.count}));
    });
}

}  // namespace hawser::coll
