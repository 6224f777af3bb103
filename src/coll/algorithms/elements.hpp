// Vectors of the elements that a schedule reduces.
#pragma once

#include <cstdint>
#include <optional>

#include "coll/algorithms/algorithms.hpp"

namespace hawser::coll {

struct Range {
    std::int64_t first;
    std::int64_t count;
};

inline Range part(Starts starts, int rank) { return {starts(rank), starts(rank + 1) - starts(rank)}; }

class Elements {
public:
    explicit Elements(const Steps& steps) : steps_(steps), type_(steps.schedule().reduction().type()) {}

    std::byte* at(const std::byte* vector, std::int64_t index) const {
        return datatype::displaced(vector, index * type_.extent());
    }
    datatype::Buffer buffer(const std::byte* vector, Range range) const {
        return type_.buffer(at(vector, range.first), range.count, steps_.schedule().vector_memory());
    }
    // Side 0 is the first half of both vectors, and side 1 the rest.
    Operands half(const Operands& operands, int side) const {
        const Range range = part(EvenParts(operands.count, 2), side);
        return {at(operands.input, range.first), at(operands.result, range.first), range.count};
    }
    void reduce(const std::byte* left, const std::byte* right, std::byte* out, Range range) const {
        steps_.schedule().add_reduce(at(left, range.first), at(right, range.first), at(out, range.first),
                                     range.count);
    }
    std::byte* scratch(std::int64_t count) const { return steps_.schedule().take_vector(count); }

private:
    const Steps& steps_;
    const datatype::Datatype& type_;
};

// A rank's running result: its input at first, and then that combined with other ranks' results.
class Partial {
public:
    // Without a `store` it takes scratch memory when it needs some.
    Partial(const Steps& steps, const std::byte* input, std::optional<std::byte*> store, std::int64_t count)
        : steps_(steps), elements_(steps), current_(input), store_(store), count_(count) {}

    Range whole() const { return {0, count_}; }
    datatype::Buffer value(Range range) const { return elements_.buffer(current_, range); }

    // Receives that rank's result, waits, and combines the two with the lower rank's on the left.
    // The range lies within every earlier one, and the value outside it is lost.
    void absorb(int source, Range range);

private:
    const Steps& steps_;
    Elements elements_;
    const std::byte* current_;
    std::optional<std::byte*> store_;
    std::optional<std::byte*> incoming_;
    std::int64_t count_;
};

}  // namespace hawser::coll
