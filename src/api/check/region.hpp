// The memory that one buffer argument describes, and which such memory overlaps.
#pragma once

#include <map>
#include <optional>
#include <vector>

#include "api/check/arguments.hpp"
#include "api/datatype/type_object.hpp"

namespace hawser::api::checking {

struct Region {
    // Throws the Failure that the call itself is about to raise, if the arguments are not valid.
    static Region of(const char* name, const void* address, Count count, DatatypeHandle type, bool written);
    static Region of(const Data& data) {
        return of(data.name, data.address, data.count, data.type, data.use != Use::read);
    }

    std::int64_t origin() const { return reinterpret_cast<std::intptr_t>(address); }

    const char* name;
    const void* address;
    Count count;
    Ref<const TypeObject> type;  // Null only if it is empty.
    datatype::Buffer buffer;
    bool written;
};

// Addresses or offsets: the first byte, and one past the last.
struct Span {
    friend bool operator==(const Span&, const Span&) = default;
    std::int64_t bytes() const { return high - low; }

    std::int64_t low = 0;
    std::int64_t high = 0;
};

// Where `count` elements lie, from their first byte to their last. Neither may be empty.
Span span_of(const datatype::Datatype& type, std::int64_t origin, Count count);
// Visits their contiguous blocks in the order of packing, until `visit` returns false.
void for_each_block(const datatype::Datatype& type, std::int64_t origin, Count count,
                    FunctionRef<bool(const Span&)> visit);

// The bytes that some elements occupy. Only the first blocks of a long type map are kept, so an overlap may
// be missed but is never made up.
struct Footprint {
    static Footprint of(const datatype::Datatype& type, std::int64_t origin, Count count);
    friend bool operator==(const Footprint&, const Footprint&) = default;

    // The first bytes that both have.
    struct Overlap {
        Span span;
        std::int64_t shift;  // Between the starts of the two blocks.
    };
    std::optional<Overlap> overlap(const Footprint& other) const;
    bool overlaps_itself() const;

    Span span;
    std::vector<Span> blocks;  // In the order of their addresses. Empty if the span is one block.
};

// Entries that each have a `footprint`, to be searched for overlaps.
template <typename Entry>
class FootprintIndex {
public:
    using Position = typename std::multimap<std::int64_t, Entry>::iterator;

    Position add(Entry entry) {
        longest_ = std::max(entries_.empty() ? 0 : longest_, entry.footprint.span.bytes());
        const std::int64_t low = entry.footprint.span.low;
        return entries_.emplace(low, std::move(entry));
    }
    void remove(Position position) { entries_.erase(position); }

    // Visits those nearest to `span` that may overlap it. There is a bound, so that a search costs the same
    // however many entries there are.
    template <typename Visit>
    void near(const Span& span, Visit&& visit) {
        constexpr int most_visits = 64;
        auto next = entries_.lower_bound(span.high);
        for (int visits = 0; visits < most_visits && next != entries_.begin(); ++visits) {
            if ((--next)->first + longest_ <= span.low) return;
            if (next->second.footprint.span.high > span.low) visit(next->second);
        }
    }

private:
    std::multimap<std::int64_t, Entry> entries_;
    std::int64_t longest_ = 0;
};

}  // namespace hawser::api::checking
