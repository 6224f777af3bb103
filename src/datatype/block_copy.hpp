// The innermost loops of packing: one for each class of block size, so that none calls memcpy for a
// few bytes.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>

namespace hawser::datatype {

enum class Direction : bool { pack, unpack };

// The program's side of a copy. It is an integer because displacements may be absolute addresses.
using Address = std::uintptr_t;

template <Direction Way>
[[gnu::always_inline]] inline void move_block(Address memory, std::byte* packed, std::size_t bytes) {
    if constexpr (Way == Direction::pack)
        std::memcpy(packed, reinterpret_cast<const void*>(memory), bytes);
    else
        std::memcpy(reinterpret_cast<void*>(memory), packed, bytes);
}

namespace detail {

template <Direction Way, std::size_t Bytes>
struct ExactMove {
    void operator()(Address memory, std::byte* packed) const { move_block<Way>(memory, packed, Bytes); }
};

// For lengths from `Half` to twice that: the first and the last `Half` bytes, which may overlap.
template <Direction Way, std::size_t Half>
struct OverlappingMove {
    void operator()(Address memory, std::byte* packed) const {
        move_block<Way>(memory, packed, Half);
        move_block<Way>(memory + bytes - Half, packed + bytes - Half, Half);
    }
    std::size_t bytes;
};

template <Direction Way>
struct LongMove {
    void operator()(Address memory, std::byte* packed) const { move_block<Way>(memory, packed, bytes); }
    std::size_t bytes;
};

// Calls `loop` with the best way to move a block of `bytes`, which is not zero.
template <Direction Way, typename Loop>
[[gnu::always_inline]] inline void with_move(std::size_t bytes, Loop loop) {
    switch (bytes) {
        case 1: return loop(ExactMove<Way, 1>{});
        case 2: return loop(ExactMove<Way, 2>{});
        case 3: return loop(ExactMove<Way, 3>{});
        case 4: return loop(ExactMove<Way, 4>{});
        case 8: return loop(ExactMove<Way, 8>{});
        case 16: return loop(ExactMove<Way, 16>{});
    }
    if (bytes < 8) return loop(OverlappingMove<Way, 4>{bytes});
    if (bytes < 16) return loop(OverlappingMove<Way, 8>{bytes});
    if (bytes <= 32) return loop(OverlappingMove<Way, 16>{bytes});
    if (bytes <= 64) return loop(OverlappingMove<Way, 32>{bytes});
    if (bytes <= 128) return loop(OverlappingMove<Way, 64>{bytes});
    loop(LongMove<Way>{bytes});
}

}  // namespace detail

template <Direction Way>
[[gnu::noinline]] void move_strided(Address memory, std::int64_t stride, std::byte* packed,
                                    std::size_t packed_stride, std::size_t bytes, std::size_t count) {
    detail::with_move<Way>(bytes, [=](auto move) mutable {
        for (; count >= 4; count -= 4, memory += 4 * Address(stride), packed += 4 * packed_stride) {
            move(memory, packed);
            move(memory + stride, packed + packed_stride);
            move(memory + 2 * stride, packed + 2 * packed_stride);
            move(memory + 3 * stride, packed + 3 * packed_stride);
        }
        for (; count != 0; --count, memory += stride, packed += packed_stride) move(memory, packed);
    });
}

template <Direction Way>
[[gnu::noinline]] void move_indexed(Address origin, const std::int64_t* displacements, std::byte* packed,
                                    std::size_t bytes, std::size_t count) {
    detail::with_move<Way>(bytes, [=](auto move) {
        for (std::size_t index = 0; index < count; ++index)
            move(origin + displacements[index], packed + index * bytes);
    });
}

// Each block's length is the difference between two neighbours in `starts`.
template <Direction Way>
[[gnu::noinline]] void move_irregular(Address origin, const std::int64_t* displacements, std::byte* packed,
                                      const std::int64_t* starts, std::size_t count) {
    for (std::size_t index = 0; index < count; ++index) {
        const std::size_t bytes = starts[index + 1] - starts[index];
        detail::with_move<Way>(bytes, [=](auto move) { move(origin + displacements[index], packed); });
        packed += bytes;
    }
}

}  // namespace hawser::datatype
