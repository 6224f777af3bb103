#include "coll/slots/tree_stage.hpp"

namespace hawser::coll::slots {
namespace {

constexpr std::size_t slot_bytes = sizeof Slot::small;
// Several chunks let a member pass one on while its parent writes the next.
constexpr std::size_t least_relayed_chunk = 4 << 10;
constexpr std::size_t largest_relayed_chunk = 32 << 10;
// A chunk, its copy in the ring and its result then stay in the second-level cache.
constexpr std::size_t largest_sliced_chunk = 128 << 10;

}  // namespace

bool TreeStage::suits(const Tree& tree, const Rounds& rounds, const StageCall& call) {
    switch (call.kind) {
        case CollectiveKind::bcast: return tree.grouped() || call.bytes() > least_relayed_chunk;
        case CollectiveKind::allgather:
            return tree.grouped() && call.bytes() * rounds.size() <= largest_relayed_chunk;
        case CollectiveKind::alltoall: return false;
        default: return tree.grouped();
    }
}

bool TreeStage::advance() {
    switch (call_.kind) {
        case CollectiveKind::barrier: return combine_in_three_steps(tree_.near_groups());
        case CollectiveKind::bcast: return bytes_ <= slot_bytes ? bcast_by_inboxes() : bcast_by_rings();
        case CollectiveKind::allgather: return allgather();
        case CollectiveKind::reduce:
            return bytes_ <= Tree::largest_whole_vector ? reduce_whole() : reduce_in_slices();
        default: return bytes_ <= slot_bytes ? combine_in_three_steps(tree_.subtrees()) : reduce_in_slices();
    }
}

// Mates swap their inputs, handlers the values of their groups, and mates those of their sections. A barrier
// has no values.
bool TreeStage::combine_in_three_steps(Groups& groups) {
    start(3);
    std::byte* const partial = tree_.partial_result();
    // The partners' values, which they have just given, with this member's own at its place among them.
    const auto reduce = [&](std::span<const Partner> partners, std::optional<int> place, const std::byte* own,
                            std::size_t count, std::byte* result) {
        if (bytes_ == 0 || count == 0) return;
        Chunks operands;
        for (std::size_t index = 0, next = 0; index < count; ++index)
            operands[index] =
                place == static_cast<int>(index) ? own : partners[next++].outgoing->small.data();
        reduce_into(result, operands, count, bytes_);
    };
    const int place = groups.level().place(rounds_.rank());
    if (step_ == 0) {
        const std::byte* const input = host_address(call_.sent.first);
        if (!exchange(groups.mates, input)) return false;
        reduce(groups.mates, place, input, groups.mates.size() + 1, partial);
    }
    if (step_ == 1) {
        if (!exchange(groups.far_handlers, partial)) return false;
        reduce(groups.far_handlers, groups.own_place_in_section, partial,
               groups.far_handlers.size() + groups.own_place_in_section.has_value(), partial);
    }
    if (!exchange(groups.mates, partial)) return false;
    reduce(groups.mates, place, partial, groups.sections(groups.own_group()),
           host_address(call_.received.first));
    rounds_.finish(round_ - 1);
    return true;
}

bool TreeStage::bcast_by_inboxes() {
    start(1);
    const Branch& branch = tree_.short_branch(call_.root);
    const datatype::Buffer& data = call_.sent.first;
    const std::byte* chunk = tree_.partial_result();
    if (branch.parent == Branch::nobody)
        data.read(0, tree_.partial_result(), bytes_);
    else if (!(waits_ ? rounds_.read_inbox<true>(branch.parent, round_, header_, chunk)
                      : rounds_.read_inbox<false>(branch.parent, round_, header_, chunk)))
        return false;
    if (!rounds_.deliver(round_, branch.children, rounds_.with_cause(header_), {chunk, chunk ? bytes_ : 0},
                         waits_))
        return false;
    account(branch.children, bytes_);
    if (chunk && branch.parent != Branch::nobody) data.write(0, chunk, bytes_);
    rounds_.finish(round_);
    return true;
}

bool TreeStage::bcast_by_rings() {
    const std::size_t size = std::clamp(std::bit_floor(bytes_ / 8), least_relayed_chunk,
                                        std::min(largest_relayed_chunk, rounds_.ring_bytes() / 8));
    start((bytes_ + size - 1) / size);
    const Branch& branch = tree_.long_branch(call_.root);
    const datatype::Buffer& data = call_.sent.first;
    for (; done_bytes_ < bytes_; done_bytes_ += size) {
        const std::size_t length = std::min(size, bytes_ - done_bytes_);
        const std::byte* chunk = nullptr;
        if (branch.parent != Branch::nobody && !rounds_.faulted() && !read(branch.parent, round_, chunk))
            return false;
        const auto relay = [&](std::byte* to) {
            if (!chunk) return data.give(done_bytes_, to, length);
            copy_between_cores(to, chunk, length);
            chunk = to;
        };
        if (!branch.children.empty() && !post(branch.children, length, relay)) return false;
        if (chunk) data.receive(done_bytes_, chunk, length);
        rounds_.finish(round_++);
    }
    account(branch.children, bytes_);
    return true;
}

// A member reduces the vectors that meet at each tier for as long as it is the one to take them up. Then it
// posts its value, once, and leaves.
bool TreeStage::reduce_whole() {
    start(1);
    for (; step_ < tree_.tiers().size(); ++step_) {
        const std::byte* const own = step_ == 0 ? host_address(call_.sent.first) : tree_.partial_result();
        const std::span<const int> contributors = tree_.contributors(step_, call_.root);
        const int taker =
            std::ranges::binary_search(contributors, call_.root) ? call_.root : contributors.front();
        if (taker != rounds_.rank()) {
            if (!post({&taker, 1}, bytes_, [&](std::byte* to) { copy_bytes(to, own, bytes_); })) return false;
            account({&taker, 1}, bytes_);
            break;
        }
        Chunks operands;
        if (!read_all(contributors, round_, operands, false)) return false;
        operands[std::ranges::find(contributors, taker) - contributors.begin()] = own;
        const bool last = step_ + 1 == tree_.tiers().size();
        reduce_into(last ? host_address(call_.received.first) : tree_.partial_result(), operands,
                    contributors.size(), bytes_);
    }
    rounds_.finish(round_);
    return true;
}

// Each chunk is cut finer at every tier, until each holder has a small slice of the result, and is then put
// together again on the way back. So all cores share the arithmetic, and the finest slices travel farthest.
bool TreeStage::reduce_in_slices() {
    const std::size_t size = std::min(largest_sliced_chunk, rounds_.ring_bytes() / 2);
    const std::size_t last_step = 2 * tree_.tiers().size();
    start((bytes_ + size - 1) / size * (last_step + 1));
    const Tier& first_tier = tree_.tiers().front();
    const bool holds = first_tier.own < first_tier.slices;
    for (; done_bytes_ < bytes_; done_bytes_ += size, step_ = 0) {
        for (; step_ <= last_step; ++step_, ++round_) {
            const bool takes_part =
                step_ == last_step ? call_.kind == CollectiveKind::allreduce || call_.root == rounds_.rank()
                                   : step_ == 0 || holds;
            if (takes_part && !take_slicing_step({done_bytes_, std::min(size, bytes_ - done_bytes_)}))
                return false;
            rounds_.finish(step_ == last_step ? round_ : round_ - 1);
        }
    }
    return true;
}

// With T tiers, step 0 posts the input, and each step up to T reduces a slice of what the step before posted.
// Each later step joins the slices of one tier, from the last to the first. What a member has at step S is
// therefore its slice at depth min(S, 2T - S).
bool TreeStage::take_slicing_step(Range chunk) {
    const std::span<const Tier> tiers = tree_.tiers();
    const bool joins = step_ > tiers.size();
    const std::size_t depth = joins ? 2 * tiers.size() - step_ : step_;
    // Slices are whole cache lines, and their starts count from that of what they are cut from.
    const auto slice_of = [](std::size_t length, int slices, int slice) {
        const std::size_t lines = (length + cache_line - 1) / cache_line;
        const auto edge = [&](std::size_t at) { return std::min(length, lines * at / slices * cache_line); };
        return Range{edge(slice), edge(slice + 1) - edge(slice)};
    };
    Range own{0, chunk.length};
    for (const Tier& tier : tiers.first(depth)) own = slice_of(own.length, tier.slices, tier.own);

    const std::span<const int> writers = step_ == 0 ? std::span<const int>()
                                         : joins    ? tiers[depth].holders()
                                                    : tiers[depth - 1].sources;
    Chunks parts;
    if (!read_all(writers, round_ - 1, parts, true)) return false;
    const auto make = [&](std::byte* to) {
        if (step_ == 0) return call_.sent.first.give(chunk.start, to, chunk.length);
        for (std::size_t index = 0; index < writers.size() && !joins; ++index) parts[index] += own.start;
        if (!joins) return reduce_into(to, parts, writers.size(), own.length);
        for (int slice = 0; slice < tiers[depth].slices; ++slice) {
            const Range part = slice_of(own.length, tiers[depth].slices, slice);
            datatype::Buffer(to, own.length).receive(part.start, parts[slice], part.length);
        }
    };
    if (joins && depth == 0) {
        if (!rounds_.faulted()) make(host_address(call_.received.first) + chunk.start);
        return true;
    }
    const bool cut_further = step_ < tiers.size();
    const Readers readers = cut_further ? tiers[depth].holders() : tiers[depth - 1].sources;
    if (!post(readers, own.length, make)) return false;
    account(readers, cut_further ? own.length / readers.size() : own.length);
    return true;
}

// For short blocks, which travel packed and group by group. Each group's first member collects its group's,
// then those of all groups, and gives the whole to its mates.
bool TreeStage::allgather() {
    start(3);
    const Groups& groups = tree_.near_groups();
    const Level& level = groups.level();
    const std::span<const int> group = groups.own_members();
    const bool leads = group.front() == rounds_.rank();
    const datatype::Buffer mine = call_.sent.first;
    const auto take = [&](int writer, std::span<const int> members) {
        const std::byte* chunk = nullptr;
        if (writer != rounds_.rank() && !read(writer, round_ - 1, chunk)) return false;
        for (std::size_t index = 0; chunk && index < members.size(); ++index)
            call_.received(members[index]).write(0, chunk + index * bytes_, bytes_);
        return true;
    };
    const auto give = [&](Readers readers, std::span<const int> members) {
        const auto pack = [&](std::byte* to) {
            for (std::size_t index = 0; index < members.size(); ++index)
                call_.received(members[index]).read(0, to + index * bytes_, bytes_);
        };
        if (!post(readers, members.size() * bytes_, pack)) return false;
        account(readers, members.size() * bytes_);
        return true;
    };
    if (step_ == 0 && !mine.overlays(call_.received(rounds_.rank())))
        datatype::copy(mine, call_.received(rounds_.rank()), bytes_);
    for (; step_ < 3; ++step_, ++round_, read_ = 0) {
        if (step_ == 0 && !leads && !give(group.first(1), group.subspan(level.place(rounds_.rank()), 1)))
            return false;
        if (step_ == 0 || !leads) continue;
        const std::span<const int> writers = step_ == 1 ? group : level.firsts();
        rounds_.start_reading(writers, round_ - 1);
        for (; read_ < writers.size(); ++read_)
            if (!take(writers[read_],
                      step_ == 1 ? group.subspan(read_, 1) : level.members(static_cast<int>(read_))))
                return false;
        if (!(step_ == 1 ? give(level.firsts(), group) : give(group, level.sorted()))) return false;
    }
    if (!take(group.front(), level.sorted())) return false;
    rounds_.finish(round_ - 1);
    return true;
}

// It goes on to the next step and round.
bool TreeStage::exchange(std::span<Partner> partners, const std::byte* value) {
    if (!std::exchange(offered_, true)) {
        rounds_.offer(round_, partners, rounds_.with_cause(header_), {value, bytes_});
        for (const Partner& partner : partners) account({&partner.member, 1}, bytes_);
    }
    if (!rounds_.collect(round_, partners, header_, waits_)) return false;
    offered_ = false;
    ++step_;
    ++round_;
    return true;
}

// After a fault, `fill` is not called.
bool TreeStage::post(Readers readers, std::size_t bytes, FunctionRef<void(std::byte*)> fill) {
    const auto unless_faulted = [&](std::byte* to) {
        if (!rounds_.faulted()) fill(to);
    };
    const CallHeader header = rounds_.with_cause(header_);
    return waits_ ? rounds_.post<true>(round_, readers, header, bytes, unless_faulted)
                  : rounds_.post<false>(round_, readers, header, bytes, unless_faulted);
}

bool TreeStage::read(int member, Round round, const std::byte*& chunk) {
    return waits_ ? rounds_.read<true>(member, round, header_, chunk)
                  : rounds_.read<false>(member, round, header_, chunk);
}

bool TreeStage::read_all(std::span<const int> members, Round round, Chunks& chunks, bool own_too) {
    rounds_.start_reading(members, round);
    for (std::size_t index = 0; index < members.size() && !rounds_.faulted(); ++index)
        if ((own_too || members[index] != rounds_.rank()) && !read(members[index], round, chunks[index]))
            return false;
    return true;
}

void TreeStage::reduce_into(std::byte* result, const Chunks& operands, std::size_t count,
                            std::size_t length) const {
    if (!rounds_.faulted())
        combine(operands, static_cast<int>(count), call_.kernel, call_.element_bytes, result, length);
}

void TreeStage::account(Readers readers, std::size_t bytes) const {
    if (bytes == 0) return;
    for (const int reader : readers) rounds_.members().account(bytes, reader);
}

}  // namespace hawser::coll::slots
