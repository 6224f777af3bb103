#include "base/copy.hpp"

#include <unistd.h>

#include <algorithm>
#include <bit>
#include <cstdint>

#if defined(__x86_64__)
#include <immintrin.h>
#endif

#include "base/cpu.hpp"

namespace hawser {
namespace {

#if defined(__x86_64__)
// AMD's processors up to Zen 4 have a slow string instruction. They fetch ahead within one page for each
// stream of loads, and too little to fill the way to a distant core. So several streams take turns.
[[gnu::target("avx2")]] void copy_in_streams(std::byte* to, const std::byte* from, std::size_t bytes) {
    struct [[gnu::packed, gnu::may_alias]] Half {
        char __attribute__((vector_size(cache_line / 2))) bytes;
    };
    constexpr std::size_t shortest_stream = 4 << 10;
    constexpr std::size_t most_streams = 4;
    constexpr std::size_t turn = 4 * cache_line;
    const std::size_t streams =
        std::clamp(std::bit_floor(bytes / shortest_stream), std::size_t{1}, most_streams);
    const std::size_t stream_bytes = (bytes >> std::countr_zero(streams)) / turn * turn;
    const std::size_t whole = streams * stream_bytes;
    for (std::size_t start = 0; start < stream_bytes; start += turn) {
        for (std::size_t at = start; at < whole; at += stream_bytes) {
            asm("" : "+r"(at));  // Or the compiler would make this a memcpy.
            const auto* source = reinterpret_cast<const Half*>(from + at);
            auto* target = reinterpret_cast<Half*>(to + at);
#pragma GCC unroll 8
            for (std::size_t half = 0; half < turn / sizeof(Half); ++half)
                target[half].bytes = source[half].bytes;
        }
    }
    copy_bytes(to + whole, from + whole, bytes - whole);
}

void stream_by_sse2(std::byte* to, const std::byte* from, std::size_t bytes) {
#pragma GCC unroll 4
    for (std::size_t at = 0; at < bytes; at += sizeof(__m128i))
        _mm_stream_si128(reinterpret_cast<__m128i*>(to + at),
                         _mm_loadu_si128(reinterpret_cast<const __m128i*>(from + at)));
}

[[gnu::target("avx512f")]] void stream_by_avx512(std::byte* to, const std::byte* from, std::size_t bytes) {
    for (std::size_t at = 0; at < bytes; at += sizeof(__m512i))
        _mm512_stream_si512(reinterpret_cast<__m512i*>(to + at), _mm512_loadu_si512(from + at));
}
#endif

}  // namespace

void start_fetching(const std::byte* from, std::size_t bytes) {
    constexpr std::size_t longest = 4 << 10;
    if (bytes > longest) return;
    for (std::size_t at = 0; at < bytes; at += cache_line) __builtin_prefetch(from + at, 0, 2);
}

void start_claiming(std::byte* to, std::size_t bytes) {
    constexpr std::size_t longest = 2 << 10;
    if (bytes > longest) return;
    for (std::size_t at = 0; at < bytes; at += cache_line) prefetch_for_writing(to + at);
}

void copy_between_cores(std::byte* to, const std::byte* from, std::size_t bytes) {
#if defined(__x86_64__)
    if ((__builtin_cpu_is("amdfam17h") || __builtin_cpu_is("amdfam19h")) && __builtin_cpu_supports("avx2"))
        return copy_in_streams(to, from, bytes);
    // This writes whole lines without first fetching them. Some releases of memcpy avoid it on all AMD chips.
    asm volatile("rep movsb" : "+D"(to), "+S"(from), "+c"(bytes) : : "memory");
#else
    std::memcpy(to, from, bytes);
#endif
}

void copy_uncached(std::byte* to, const std::byte* from, std::size_t bytes) {
#if defined(__x86_64__)
    // Only whole lines gain from streaming.
    const std::size_t start = std::min(bytes, -reinterpret_cast<std::uintptr_t>(to) % cache_line);
    const std::size_t end = bytes - (bytes - start) % cache_line;
    copy_bytes(to, from, start);
    (__builtin_cpu_supports("avx512f") ? stream_by_avx512 : stream_by_sse2)(to + start, from + start,
                                                                            end - start);
    copy_bytes(to + end, from + end, bytes - end);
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

// A buffer that another core has read must be won back before it is written again. That is free once it has
// left that core's own caches, if the next level is common to both, as on Intel's. AMD's keep it near the
// reader.
std::size_t single_copy_bytes() {
#if defined(__x86_64__)
    // Source and target both pass through.
    if (const long own_cache = sysconf(_SC_LEVEL2_CACHE_SIZE); __builtin_cpu_is("intel") && own_cache > 0)
        return own_cache / 2;
#endif
    return SIZE_MAX;
}

}  // namespace hawser
