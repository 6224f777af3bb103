// Follows a plan, from any byte offset and keeping no state between calls.
#include "datatype/buffer.hpp"

#include <algorithm>
#include <array>

#include "datatype/block_copy.hpp"
#include "datatype/datatype.hpp"
#include "datatype/staging.hpp"

namespace hawser::datatype {
namespace {

// Many items of a few blocks each are moved a block at a time, so that every loop has one block
// size. A batch is small enough to stay in the first-level cache meanwhile.
constexpr std::size_t most_columns = 16;
constexpr std::size_t column_batch = 32;
constexpr std::size_t widest_row = 256;

template <Direction Way>
struct Walk {
    static void run_range(const Run& run, Address origin, std::size_t offset, std::byte* packed,
                          std::size_t bytes) {
        const auto item_bytes = static_cast<std::size_t>(run.item_bytes);
        Address item = origin + run.displacement + offset / item_bytes * run.stride;
        if (const std::size_t within = offset % item_bytes; within != 0) {
            const std::size_t head = std::min(bytes, item_bytes - within);
            item_range(run, item, within, packed, head);
            item += run.stride;
            packed += head;
            bytes -= head;
        }
        const std::size_t whole = bytes / item_bytes;
        if (whole != 0) whole_items(run, item, packed, whole);
        if (const std::size_t tail = bytes % item_bytes; tail != 0)
            item_range(run, item + whole * run.stride, 0, packed + whole * item_bytes, tail);
    }

    static void item_range(const Run& run, Address item, std::size_t offset, std::byte* packed,
                           std::size_t bytes) {
        if (!run.inner) return move_block<Way>(item + offset, packed, bytes);
        const Sequence& sequence = *run.inner;
        std::size_t first = sequence.entry_at(offset);
        if (const std::size_t within = offset - sequence.starts[first]; within != 0) {
            const std::size_t head = std::min<std::size_t>(bytes, sequence.entry_bytes(first) - within);
            entry_range(sequence, first++, item, within, packed, head);
            if (head == bytes) return;
        }
        const std::size_t end = offset + bytes;
        const std::size_t last = sequence.entry_at(end);
        whole_entries(sequence, first, last, item, packed + (sequence.starts[first] - offset));
        if (const std::size_t tail = end - sequence.starts[last]; tail != 0)
            entry_range(sequence, last, item, 0, packed + (bytes - tail), tail);
    }

    static void entry_range(const Sequence& sequence, std::size_t index, Address item, std::size_t offset,
                            std::byte* packed, std::size_t bytes) {
        if (sequence.runs.empty())
            move_block<Way>(item + sequence.block_displacements[index] + offset, packed, bytes);
        else
            run_range(sequence.runs[index], item, offset, packed, bytes);
    }

    static void whole_items(const Run& run, Address item, std::byte* packed, std::size_t count) {
        const auto item_bytes = static_cast<std::size_t>(run.item_bytes);
        if (!run.inner) return move_strided<Way>(item, run.stride, packed, item_bytes, item_bytes, count);
        const Sequence& sequence = *run.inner;
        if (sequence.runs.empty() && sequence.size() <= std::min(most_columns, count) &&
            item_bytes <= widest_row)
            return columns(run, item, packed, count);
        for (; count != 0; --count, item += run.stride, packed += item_bytes)
            whole_entries(sequence, 0, sequence.size(), item, packed);
    }

    [[gnu::noinline]] static void columns(const Run& run, Address item, std::byte* packed,
                                          std::size_t count) {
        const Sequence& sequence = *run.inner;
        while (count != 0) {
            const std::size_t rows = std::min(count, column_batch);
            for (std::size_t index = 0; index < sequence.size(); ++index)
                move_strided<Way>(item + sequence.block_displacements[index], run.stride,
                                  packed + sequence.starts[index], run.item_bytes,
                                  sequence.entry_bytes(index), rows);
            item += rows * run.stride;
            packed += rows * run.item_bytes;
            count -= rows;
        }
    }

    static void whole_entries(const Sequence& sequence, std::size_t first, std::size_t last, Address item,
                              std::byte* packed) {
        if (sequence.runs.empty()) {
            const std::int64_t* displacements = sequence.block_displacements.data() + first;
            if (sequence.common_block_bytes != 0)
                return move_indexed<Way>(item, displacements, packed, sequence.common_block_bytes,
                                         last - first);
            return move_irregular<Way>(item, displacements, packed, sequence.starts.data() + first,
                                       last - first);
        }
        for (; first != last; ++first) {
            const Run& run = sequence.runs[first];
            whole_items(run, item + run.displacement, packed, run.count);
            packed += run.bytes();
        }
    }
};

[[gnu::noinline]] void copy_staged(const Buffer& from, const Buffer& to, std::size_t bytes,
                                   std::size_t from_offset, std::size_t to_offset) {
    StagedCopy(from, to, bytes, from_offset, to_offset).run();
}

}  // namespace

void Buffer::pack(std::uintptr_t shape, std::byte* base, std::size_t offset, std::byte* to,
                  std::size_t length) {
    if (length == 0) return;
    Buffer whole(base, offset + length);
    whole.shape_ = shape;
    if (whole.on_device()) return copy_staged(whole, {to, length}, length, offset, 0);
    Walk<Direction::pack>::run_range(whole.type()->tiled_plan(), reinterpret_cast<Address>(base), offset, to,
                                     length);
}

void Buffer::unpack(std::uintptr_t shape, std::byte* base, std::size_t offset, const std::byte* from,
                    std::size_t length) {
    if (length == 0) return;
    Buffer whole(base, offset + length);
    whole.shape_ = shape;
    if (whole.on_device()) return copy_staged({from, length}, whole, length, 0, offset);
    Walk<Direction::unpack>::run_range(whole.type()->tiled_plan(), reinterpret_cast<Address>(base), offset,
                                       const_cast<std::byte*>(from), length);
}

void copy_with_gaps(const Buffer& from, const Buffer& to, std::size_t bytes) {
    if (to.plain()) return from.read(0, host_address(to), bytes);
    if (from.on_device() || to.on_device()) return copy_staged(from, to, bytes, 0, 0);
    std::array<std::byte, 8192> staging;
    for (std::size_t offset = 0; offset < bytes; offset += staging.size()) {
        const std::size_t piece = std::min(staging.size(), bytes - offset);
        from.read(offset, staging.data(), piece);
        to.write(offset, staging.data(), piece);
    }
}

}  // namespace hawser::datatype
