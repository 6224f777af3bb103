#include "datatype/regions.hpp"

#include <algorithm>

#include "memory/discovery.hpp"

namespace hawser::datatype {
namespace {

// Each function has the packed offset that its first byte goes to.
struct RegionWalk {
    // Several items at once: each region then has a row for each of them.
    struct Repeat {
        std::size_t count = 1;
        std::int64_t pitch = 0;
        std::size_t packed_pitch = 0;
    };

    void run_range(const Run& run, std::byte* origin, std::size_t offset, std::size_t bytes,
                   std::size_t packed) const {
        const auto item_bytes = static_cast<std::size_t>(run.item_bytes);
        while (bytes != 0) {
            std::byte* const item = displaced(
                origin, run.displacement + static_cast<std::int64_t>(offset / item_bytes) * run.stride);
            const std::size_t within = offset % item_bytes;
            std::size_t taken = std::min(bytes, item_bytes - within);
            Repeat repeat;
            if (taken == item_bytes && (!run.inner || run.inner->runs.empty()))
                repeat = {bytes / item_bytes, run.stride, item_bytes};
            item_range(run, item, within, taken, packed, repeat);
            taken *= repeat.count;
            offset += taken;
            packed += taken;
            bytes -= taken;
        }
    }

    void item_range(const Run& run, std::byte* item, std::size_t offset, std::size_t bytes,
                    std::size_t packed, const Repeat& repeat) const {
        const auto block = [&](std::byte* start, std::size_t width) {
            visit({start, width, repeat.count, repeat.pitch, packed, repeat.packed_pitch});
        };
        if (!run.inner) return block(item + offset, bytes);
        const Sequence& sequence = *run.inner;
        for (std::size_t index = sequence.entry_at(offset); bytes != 0; ++index) {
            const std::size_t within = offset - sequence.starts[index];
            const std::size_t taken = std::min<std::size_t>(bytes, sequence.entry_bytes(index) - within);
            if (sequence.runs.empty())
                block(displaced(item, sequence.block_displacements[index]) + within, taken);
            else
                run_range(sequence.runs[index], item, within, taken, packed);
            offset += taken;
            packed += taken;
            bytes -= taken;
        }
    }

    FunctionRef<void(const memory::Region&)> visit;
};

}  // namespace

void for_each_region(const Buffer& buffer, std::size_t offset, std::size_t bytes,
                     FunctionRef<void(const memory::Region&)> visit) {
    if (bytes == 0) return;
    if (!buffer.layout()) return visit({host_address(buffer) + offset, bytes, 1, 0, 0, 0});
    RegionWalk{visit}.run_range(buffer.layout()->tiled_plan(), host_address(buffer), offset, bytes, 0);
}

// The parts of one object are in one kind of memory. But a type of absolute addresses, or one that reaches
// further than any structure does, may join unrelated objects, and then each block is asked about.
MemoryKind Datatype::find_memory(const void* base, std::int64_t count) const {
    constexpr std::int64_t largest_object = std::int64_t{1} << 30;
    memory::Driver* const driver = memory::loaded_driver();
    if (!driver || count == 0 || size_ == 0) return MemoryKind::host;
    if (plan_.is_block() || (base && true_extent_ < largest_object))
        return driver->kind_of(displaced(base, plan_.displacement));
    bool on_device = false;
    for_each_region(buffer(base, 1), 0, size_, [&](const memory::Region& region) {
        for (const std::size_t row : {std::size_t{0}, region.rows - 1})
            on_device = on_device || driver->kind_of(displaced(
                                         region.start, static_cast<std::int64_t>(row) * region.pitch)) ==
                                         MemoryKind::device;
    });
    return on_device ? MemoryKind::device : MemoryKind::host;
}

}  // namespace hawser::datatype
