// The C++ type behind each Number, and access to one at any alignment.
#pragma once

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <tuple>
#include <type_traits>

#include "datatype/element.hpp"

namespace hawser::datatype {

__extension__ using Int128 = __int128;
__extension__ using Uint128 = unsigned __int128;
#if LDBL_MANT_DIG == 113
using Float128 = long double;
#else
using Float128 = __float128;
#endif

// IEEE binary16, which not every compiler has. A float has the precision to round its sums and
// products correctly.
class Float16 {
public:
    Float16() = default;
    Float16(float value) : bits_((std::signbit(value) ? sign : 0) | magnitude_bits(std::fabs(value))) {}

    operator float() const {
        const int magnitude = bits_ & ~sign;
        const int exponent = std::max(magnitude >> 10, 1) - 1;
        float value = std::ldexp(static_cast<float>(magnitude - (exponent << 10)), exponent - 24);
        if (magnitude >= infinity) value = magnitude == infinity ? INFINITY : NAN;
        return bits_ & sign ? -value : value;
    }

private:
    static constexpr int sign = 0x8000;
    static constexpr int infinity = 0x7c00;
    static constexpr int quiet_nan = 0x7e00;

    static int magnitude_bits(float value) {
        if (std::isnan(value)) return quiet_nan;
        if (value >= 0x1p16F) return infinity;
        const int exponent = value < 0x1p-14F ? 0 : std::ilogb(value) + 14;
        return (exponent << 10) + static_cast<int>(std::lrint(std::ldexp(value, 24 - exponent)));
    }

    std::uint16_t bits_;
};

template <Number N>
using Native = std::tuple_element_t<
    static_cast<std::size_t>(N),
    std::tuple<std::int8_t, std::uint8_t, std::int16_t, std::uint16_t, std::int32_t, std::uint32_t,
               std::int64_t, std::uint64_t, Int128, Float16, float, double, long double, Float128>>;

template <typename T>
[[gnu::always_inline]] inline T load(const std::byte* from) {
    T value;
    std::memcpy(static_cast<void*>(&value), from, sizeof value);
    return value;
}

template <typename T>
[[gnu::always_inline]] inline void store(std::byte* to, T value) {
    std::memcpy(to, &value, sizeof value);
    // The x87 format leaves six bytes unused, and every rank's result must have the same bits.
    if constexpr (std::is_same_v<T, long double> && LDBL_MANT_DIG == 64)
        std::memset(to + 10, 0, sizeof value - 10);
}

}  // namespace hawser::datatype
