#include "base/copy.hpp"

#include <unistd.h>

#include <algorithm>
#include <cstdint>

#if defined(__SSE2__)
#include <emmintrin.h>
#endif

#include "base/cpu.hpp"

namespace hawser {

void copy_uncached(std::byte* to, const std::byte* from, std::size_t bytes) {
#if defined(__SSE2__)
    // Only whole lines gain from streaming, and memory is the limit, so wider vectors would not help.
    std::size_t done = std::min(bytes, -reinterpret_cast<std::uintptr_t>(to) % cache_line);
    copy_bytes(to, from, done);
    for (; bytes - done >= cache_line; done += cache_line) {
        const auto* source = reinterpret_cast<const __m128i*>(from + done);
        auto* target = reinterpret_cast<__m128i*>(to + done);
#pragma GCC unroll 4
        for (int i = 0; i < 4; ++i) _mm_stream_si128(target + i, _mm_loadu_si128(source + i));
    }
    copy_bytes(to + done, from + done, bytes - done);
    _mm_sfence();
#else
    copy_bytes(to, from, bytes);
#endif
}

std::size_t cache_filling_bytes() {
    constexpr long smallest_likely = 8 << 20;
    constexpr long largest_share = 32 << 20;  // Larger caches are split among groups of cores.
    // Source and target both pass through.
    return std::clamp(sysconf(_SC_LEVEL3_CACHE_SIZE), smallest_likely, largest_share) / 2;
}

}  // namespace hawser
