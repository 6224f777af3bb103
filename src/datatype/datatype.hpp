// A type map, kept as its bounds, its signature and the plan that packs it. It never changes once made.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "datatype/buffer.hpp"
#include "datatype/element.hpp"
#include "datatype/plan.hpp"

namespace hawser::datatype {

using TypeRef = Ref<const Datatype>;

class Datatype : public Counted {
public:
    // One stretch of the type signature.
    struct Part {
        TypeRef type;
        std::int64_t count;
    };

    std::int64_t size() const { return size_; }
    std::int64_t extent() const { return extent_; }
    std::int64_t lower_bound() const { return lower_bound_; }
    std::int64_t true_lower_bound() const { return true_lower_bound_; }
    std::int64_t true_extent() const { return true_extent_; }
    std::int64_t external_size() const { return external_size_; }

    // Whether any number of elements lie in order with no gaps.
    bool dense() const { return contiguous_count_ > 1; }
    // The most elements whose size and span both fit in 63 bits.
    std::int64_t max_count() const { return max_count_; }

    // `count` is from 0 to max_count().
    Buffer buffer(const void* base, std::int64_t count, MemoryKind memory = MemoryKind::host) const {
        const auto bytes = static_cast<std::size_t>(count * size_);
        if (count <= contiguous_count_) [[likely]]
            return {displaced(base, true_lower_bound_), bytes, this, false, memory};
        return {base, bytes, this, true, memory};
    }
    // For an address of the program's, which may be in any kind of memory.
    Buffer program_buffer(const void* base, std::int64_t count) const {
        return buffer(base, count, memory_at(base, count));
    }
    MemoryKind memory_at(const void* base, std::int64_t count) const {
        if (!memory::may_have_driver()) [[likely]]
            return MemoryKind::host;
        return find_memory(base, count);
    }

    // The one predefined type that this is made of, if there is just one.
    const std::optional<Element>& element() const { return element_; }
    // Empty for a basic type, and for one with no data.
    const std::vector<Part>& parts() const { return parts_; }
    std::int64_t basic_count() const { return basic_count_; }

    // The plan of one element, and that of as many as a buffer holds.
    const Run& plan() const { return plan_; }
    const Run& tiled_plan() const { return tiled_plan_; }

private:
    friend class Builder;

    [[gnu::noinline]] MemoryKind find_memory(const void* base, std::int64_t count) const;

    struct Range {
        std::int64_t low;
        std::int64_t high;
    };

    std::int64_t size_ = 0;
    std::int64_t true_lower_bound_ = 0;
    std::int64_t contiguous_count_ = 0;  // The most elements that make a single block.
    std::int64_t max_count_ = 0;
    std::int64_t extent_ = 0;
    std::optional<Element> element_;
    Run tiled_plan_;
    Run plan_;

    std::int64_t lower_bound_ = 0;
    std::int64_t true_extent_ = 0;
    std::int64_t alignment_ = 1;
    // Where the type map's data and its two kinds of marker lie, if it has any.
    std::optional<Range> data_;
    std::optional<Range> lower_markers_;
    std::optional<Range> upper_markers_;

    std::int64_t external_size_ = 0;
    std::int64_t basic_count_ = 0;
    std::vector<Part> parts_;
};

}  // namespace hawser::datatype
