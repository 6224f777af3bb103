// The algorithms of a stage in shared slots in which each member reads straight from every other. Larger
// teams have those in tree_stage.hpp. Each is written once, as a loop that can be left and entered again.
// With `Waits` it is never left early, and so compiles to the plain loop of a blocking call.
#pragma once

#include <algorithm>

#include "coll/slots/rounds.hpp"
#include "coll/stage_call.hpp"

namespace hawser::coll::slots {

template <bool Waits>
class SlotStage {
public:
    SlotStage(Rounds& rounds, const StageCall& call, CallHeader header)
        : rounds_(rounds), call_(call), header_(header), bytes_(call.bytes()) {}

    // True when it is over. `kind` is the call's, and is given again so that a constant can select the code.
    bool advance(CollectiveKind kind) {
        switch (kind) {
            case CollectiveKind::barrier: return barrier();
            case CollectiveKind::bcast: return bcast();
            case CollectiveKind::allgather: return allgather();
            case CollectiveKind::alltoall: return swap_blocks();
            default: return reduce(kind == CollectiveKind::allreduce);
        }
    }
    std::uint64_t position() const { return first_ + posted_ + reduced_ + read_ * rounds_.size() + member_; }

private:
    // Members post several chunks before they read any, so that they seldom wait for each other.
    static constexpr std::size_t batch = 8;
    static_assert(2 * batch <= Rounds::window);
    // Up to this much in all, it is quicker for each member to do all the arithmetic than to wait twice.
    static constexpr std::size_t largest_whole_total = 32 << 10;

    // The stage's bytes in chunks of one size, but for the last.
    struct Cut {
        Cut(std::size_t bytes, std::size_t chunk)
            : total(bytes), size(chunk), count(bytes <= chunk ? 1 : (bytes + chunk - 1) / chunk) {}
        std::size_t length(std::size_t index) const { return std::min(size, total - index * size); }

        std::size_t total, size, count;
    };

    // Whether to write one copy for each reader, in pair slots. A chunk in the ring is written only once, but
    // its lines must first be taken back from all who last read them. That costs more than writing two
    // copies, or seven of a chunk that fits in one line.
    bool copies_for_each() const { return rounds_.size() - 1 <= (bytes_ <= beside_flag ? 7 : 2); }
    void account(std::size_t bytes, int reader = Members::all_others) const {
        if (first_ == 0) rounds_.members().account(bytes, reader);
    }

    // For each chunk, posts that part of its data if this member `posts`, and runs `read(round, offset,
    // length)`. Several chunks let readers start while the writer is still writing.
    template <typename Posted, typename Read>
    bool through_ring(bool posts, Posted&& posted, Read&& read) {
        const datatype::Buffer& given = call_.sent.first;
        constexpr std::size_t least = 4 << 10;
        if (Waits && bytes_ <= least) [[likely]] {  // One chunk needs none of the counting below.
            const Round round = rounds_.take(1);
            if (posts) {
                rounds_.post<Waits>(round, rounds_.others(), header_, bytes_,
                                    [&](std::byte* to) { given.read(0, to, bytes_); });
                posted(0, bytes_);
            }
            read(round, 0, bytes_);
            rounds_.finish(round);
            return true;
        }
        const Rounds::Timed timed(rounds_, Waits ? bytes_ : 0);
        const Cut cut(bytes_,
                      std::clamp(std::bit_floor(bytes_ / 4), least, rounds_.largest_windowed_chunk()));
        if (first_ == 0) first_ = rounds_.take(cut.count);
        for (; read_ < cut.count; ++read_) {
            for (; posts && posted_ < std::min(cut.count, (read_ / batch + 1) * batch); ++posted_) {
                const std::size_t offset = posted_ * cut.size;
                const std::size_t length = cut.length(posted_);
                const auto fill = [&](std::byte* to) { rounds_.copy_in(given, offset, to, length); };
                if (!rounds_.post<Waits>(first_ + posted_, rounds_.others(), header_, length, fill))
                    return false;
                posted(offset, length);
            }
            if (!read(first_ + read_, read_ * cut.size, cut.length(read_))) return false;
            if (rounds_.faulted()) read_ = cut.count - 1;
            rounds_.finish(first_ + read_);
        }
        return true;
    }

    // For each chunk: `fill(member, to, offset, length)` for each other member, then `keep(offset, length)`
    // while those are on their way, and then `use(chunks, offset, length)`.
    template <typename Fill, typename Keep, typename Use>
    bool through_pairs(Fill&& fill, Keep&& keep, Use&& use) {
        constexpr unsigned depths = PairSlots::depths;
        const Cut cut(bytes_, rounds_.largest_pair_chunk());
        if (first_ == 0) first_ = rounds_.take(cut.count);
        Chunks chunks;
        for (; read_ < (rounds_.faulted() ? posted_ : cut.count); ++read_) {
            for (; posted_ < std::min<std::size_t>(cut.count, read_ + depths) && !rounds_.faulted();
                 ++posted_)
                rounds_.offer(first_ + posted_, posted_ % depths, header_, cut.length(posted_),
                              [&](int member, std::byte* to) {
                                  fill(member, to, posted_ * cut.size, cut.length(posted_));
                              });
            if (Waits || std::exchange(reduced_, read_ + 1) == read_)
                keep(read_ * cut.size, cut.length(read_));
            if (!rounds_.collect<Waits>(first_ + read_, read_ % depths, header_, cut.length(read_), chunks))
                return false;
            if (!rounds_.faulted()) use(chunks, read_ * cut.size, cut.length(read_));
        }
        rounds_.finish(first_ + cut.count - 1);
        return true;
    }

    // Runs `use(member, chunk)` once for each member's chunk of a round, as they come.
    template <typename Use>
    bool read_each(Round round, bool own_too, Use&& use) {
        for (; member_ < rounds_.size(); ++member_) {
            // Each starts from its own place, so that they do not all queue for the same lines.
            const int member = (rounds_.rank() + member_) % rounds_.size();
            const std::byte* chunk = nullptr;
            if ((own_too || member_ != 0) && !rounds_.read<Waits>(member, round, header_, chunk))
                return false;
            if (chunk) use(member, chunk);
        }
        member_ = 0;
        return true;
    }

    // Finds what the others have at `offset` in their chunks of a round, and puts `mine` among them.
    bool find_operands(Round round, std::size_t offset, const std::byte* mine, Chunks& operands) {
        for (int member = 0; member < rounds_.size(); ++member) {
            if (member == rounds_.rank()) continue;
            if (!rounds_.read<Waits>(member, round, header_, operands[member])) return false;
            if (!operands[member]) return true;
            operands[member] += offset;
        }
        operands[rounds_.rank()] = mine;
        return true;
    }

    void reduce_into(std::byte* result, const Chunks& operands, std::size_t length) const {
        combine(operands, rounds_.size(), call_.kernel, call_.element_bytes, result, length);
    }

    // Copies a chunk of this member's own block, from where it is given to where it is wanted.
    void keep_own(std::size_t offset, std::size_t length) const {
        const datatype::Buffer mine = call_.sent(rounds_.rank());
        const datatype::Buffer own = call_.received(rounds_.rank());
        if (mine.overlays(own)) return;
        if (mine.plain())
            own.write(offset, host_address(mine) + offset, length);
        else if (offset == 0)
            datatype::copy(mine, own, own.bytes);
    }

    static constexpr auto nothing = [](auto&&...) {};

    bool barrier() {
        if (copies_for_each()) return through_pairs(nothing, nothing, nothing);
        return through_ring(true, nothing, [&](Round round, std::size_t, std::size_t) {
            return read_each(round, false, nothing);
        });
    }

    bool bcast() {
        const datatype::Buffer& data = call_.sent.first;
        const bool is_root = call_.root == rounds_.rank();
        if (is_root) account(bytes_);
        return through_ring(is_root, nothing, [&](Round round, std::size_t offset, std::size_t length) {
            const std::byte* chunk = nullptr;
            if (!is_root && !rounds_.read<Waits>(call_.root, round, header_, chunk)) return false;
            if (chunk) data.receive(offset, chunk, length);
            return true;
        });
    }

    // A chunk is given before its place is overwritten, so this works in place.
    bool swap_blocks() {
        account(bytes_);
        return through_pairs([&](int member, std::byte* to, std::size_t offset,
                                 std::size_t length) { call_.sent(member).read(offset, to, length); },
                             [&](std::size_t offset, std::size_t length) { keep_own(offset, length); },
                             [&](const Chunks& chunks, std::size_t offset, std::size_t length) {
                                 for (int member = 0; member < rounds_.size(); ++member)
                                     if (member != rounds_.rank())
                                         call_.received(member).receive(offset, chunks[member], length);
                             });
    }

    bool allgather() {
        if (copies_for_each()) return swap_blocks();
        account(bytes_);
        return through_ring(
            true, [&](std::size_t offset, std::size_t length) { keep_own(offset, length); },
            [&](Round round, std::size_t offset, std::size_t length) {
                return read_each(round, false, [&](int member, const std::byte* chunk) {
                    call_.received(member).receive(offset, chunk, length);
                });
            });
    }

    bool reduce(bool for_all) {
        const std::byte* const input = host_address(call_.sent.first);
        std::byte* const result =
            for_all || call_.root == rounds_.rank() ? host_address(call_.received.first) : nullptr;
        // Slices share the arithmetic, but each member then copies as much again as it saved on one other.
        // A waiting stage gives that function copies, so that its own call and counters can stay in
        // registers.
        if (rounds_.size() != 2 && bytes_ * rounds_.size() > largest_whole_total)
            return Waits ? SlotStage(rounds_, StageCall(call_), header_).reduce_in_slices(for_all, result)
                         : reduce_in_slices(for_all, result);
        account(bytes_, for_all ? Members::all_others : call_.root);
        if (for_all && copies_for_each())
            return through_pairs([&](int, std::byte* to, std::size_t offset,
                                     std::size_t length) { copy_bytes(to, input + offset, length); },
                                 nothing,
                                 [&](Chunks& operands, std::size_t offset, std::size_t length) {
                                     operands[rounds_.rank()] = input + offset;
                                     reduce_into(result + offset, operands, length);
                                 });
        return through_ring(for_all || !result, nothing,
                            [&](Round round, std::size_t offset, std::size_t length) {
                                Chunks operands;
                                if (result && !find_operands(round, 0, input + offset, operands))
                                    return false;
                                if (result && !rounds_.faulted())
                                    reduce_into(result + offset, operands, length);
                                return true;
                            });
    }

    // Each chunk takes two rounds: members post their inputs, and then each its own slice of the result.
    // A batch's inputs have consecutive rounds, and so have its results.
    [[gnu::noinline]] bool reduce_in_slices(bool for_all, std::byte* result) {
        const datatype::Buffer& input = call_.sent.first;
        const std::size_t members = rounds_.size();
        const Cut cut(bytes_, rounds_.largest_windowed_chunk());
        const Rounds::Timed timed(rounds_, Waits && bytes_ >= 4 << 10 ? bytes_ : 0);
        // Every other member reads a slice of the input, and those that get the result a slice of that.
        account((for_all ? 2 : 1) * bytes_ / members);
        if (!for_all) account(bytes_ / members, call_.root);
        if (first_ == 0) first_ = rounds_.take(2 * cut.count);
        // Where a member's slice starts within a chunk.
        const auto edge = [&](std::size_t index, int member) {
            const std::size_t lines = (cut.length(index) + cache_line - 1) / cache_line;
            return std::min(cut.length(index), lines * member / members * cache_line);
        };
        const int rank = rounds_.rank();

        for (; read_ < cut.count && !rounds_.faulted(); ++read_) {
            const std::size_t end = std::min(cut.count, (read_ / batch + 1) * batch);
            const Round inputs = first_ + read_ / batch * batch;
            const Round results = first_ + end;
            for (; posted_ < end && !rounds_.faulted(); ++posted_) {
                const std::size_t start = posted_ * cut.size;
                const std::size_t rest = edge(posted_, rank + 1);
                const auto fill = [&](std::byte* to) {
                    rounds_.copy_in(input, start, to, edge(posted_, rank));
                    rounds_.copy_in(input, start + rest, to + rest, cut.length(posted_) - rest);
                };
                if (!rounds_.post<Waits>(inputs + posted_, rounds_.others(), header_, cut.length(posted_),
                                         fill))
                    return false;
            }
            for (; reduced_ < end && !rounds_.faulted(); ++reduced_) {
                const std::size_t own = edge(reduced_, rank);
                const std::size_t length = edge(reduced_, rank + 1) - own;
                Chunks operands;
                if (!find_operands(inputs + reduced_, own, host_address(input) + reduced_ * cut.size + own,
                                   operands))
                    return false;
                const auto fill = [&](std::byte* to) { reduce_into(to, operands, length); };
                if (!rounds_.faulted() &&
                    !rounds_.post<Waits>(results + reduced_, rounds_.others(), header_, length, fill))
                    return false;
                rounds_.finish(inputs + reduced_);
            }
            const auto take_slice = [&](int member, const std::byte* slice) {
                const std::size_t start = edge(read_, member);
                copy_between_cores(result + read_ * cut.size + start, slice, edge(read_, member + 1) - start);
            };
            if (result && !rounds_.faulted() && !read_each(results + read_, true, take_slice)) return false;
            if (read_ + 1 == end) rounds_.finish(results + read_);
        }
        if (rounds_.faulted()) rounds_.finish(first_ + 2 * cut.count - 1);
        return true;
    }

    Rounds& rounds_;
    const StageCall& call_;
    CallHeader header_;
    std::size_t bytes_;
    // How far it has come: its first round, once it has one, and then counts of chunks.
    Round first_ = 0;
    std::size_t posted_ = 0;
    std::size_t reduced_ = 0;  // Or, for pairs, those that it has kept.
    std::size_t read_ = 0;
    int member_ = 0;  // How many read_each() has read.
};

}  // namespace hawser::coll::slots
