#include "api/check/region.hpp"

#include <algorithm>
#include <span>

namespace hawser::api::checking {
namespace {

// A wrong displacement may be any number, so sums wrap round where they would overflow.
std::int64_t moved(std::int64_t position, std::int64_t distance) {
    return static_cast<std::int64_t>(static_cast<std::uint64_t>(position) + distance);
}

bool visit_run(const datatype::Run& run, std::int64_t origin, FunctionRef<bool(const Span&)> visit) {
    for (std::int64_t index = 0; index < run.count; ++index) {
        const std::int64_t item = moved(origin, run.displacement + index * run.stride);
        if (!run.inner && !visit({item, moved(item, run.item_bytes)})) return false;
        for (std::size_t entry = 0; run.inner && entry < run.inner->size(); ++entry)
            if (!visit_run(run.inner->entry(entry), item, visit)) return false;
    }
    return true;
}

std::span<const Span> blocks_of(const Footprint& footprint) {
    return footprint.blocks.empty() ? std::span(&footprint.span, 1) : std::span(footprint.blocks);
}

}  // namespace

Region Region::of(const char* name, const void* address, Count count, DatatypeHandle type, bool written) {
    return {name,   address, count, runtime.handles.find(type), message_buffer(address, count, type, {name}),
            written};
}

Span span_of(const datatype::Datatype& type, std::int64_t origin, Count count) {
    const std::int64_t first = moved(origin, type.true_lower_bound());
    const std::int64_t last = moved(first, (count - 1) * type.extent());
    return {std::min(first, last), moved(std::max(first, last), type.true_extent())};
}

void for_each_block(const datatype::Datatype& type, std::int64_t origin, Count count,
                    FunctionRef<bool(const Span&)> visit) {
    if (!type.buffer(nullptr, count).layout()) {
        visit(span_of(type, origin, count));
        return;
    }
    for (Count element = 0; element < count; ++element)
        if (!visit_run(type.plan(), moved(origin, element * type.extent()), visit)) return;
}

Footprint Footprint::of(const datatype::Datatype& type, std::int64_t origin, Count count) {
    constexpr std::size_t most_blocks = 256;
    Footprint footprint{span_of(type, origin, count), {}};
    if (!type.buffer(nullptr, count).layout()) return footprint;
    for_each_block(type, origin, count, [&](const Span& block) {
        footprint.blocks.push_back(block);
        return footprint.blocks.size() < most_blocks;
    });
    std::ranges::sort(footprint.blocks, {}, &Span::low);
    return footprint;
}

std::optional<Footprint::Overlap> Footprint::overlap(const Footprint& other) const {
    const std::span<const Span> ours = blocks_of(*this);
    const std::span<const Span> theirs = blocks_of(other);
    for (auto one = ours.begin(), two = theirs.begin(); one != ours.end() && two != theirs.end();) {
        const Span common{std::max(one->low, two->low), std::min(one->high, two->high)};
        if (common.low < common.high) return Overlap{common, one->low - two->low};
        ++(one->high < two->high ? one : two);
    }
    return std::nullopt;
}

bool Footprint::overlaps_itself() const {
    return std::ranges::adjacent_find(
               blocks, [](const Span& one, const Span& next) { return next.low < one.high; }) != blocks.end();
}

}  // namespace hawser::api::checking
