// The predefined operations, on packed elements.
#pragma once

#include <cstddef>
#include <cstdint>

#include "datatype/element.hpp"

namespace hawser::datatype {

// out = left op right, for `count` elements at any alignment. `out` may be exactly either input.
using Kernel = void (*)(const void* left, const void* right, void* out, std::size_t count);

enum class Operator : std::uint8_t {
    sum,
    product,
    minimum,
    maximum,
    bit_and,
    bit_or,
    bit_xor,
    logical_and,
    logical_or,
    logical_xor,
    minimum_location,
    maximum_location,
};
inline constexpr std::size_t operator_count = 12;

// `portable` is what every processor of the architecture has, such as SSE2 or NEON.
enum class Instructions : std::uint8_t { portable, avx2 };

Instructions best_instructions();

// Null where the operator is not defined on the element.
Kernel find_kernel(Operator op, Element element, Instructions instructions = best_instructions());

}  // namespace hawser::datatype
