#pragma once

#include <cstddef>
#include <cstring>

namespace hawser {

// For lines that another core has just read or written. The best way to copy those depends on the processor.
void copy_between_cores(std::byte* to, const std::byte* from, std::size_t bytes);

// memcpy, without the call for the few words that most messages are. Takes null pointers with 0.
inline void copy_bytes(std::byte* to, const std::byte* from, std::size_t bytes) {
    // Two overlapping moves cover every length from one word to two.
    const auto both_ends = [&](std::size_t word) {
        std::memcpy(to, from, word);
        std::memcpy(to + bytes - word, from + bytes - word, word);
    };
    // On AMD's Zen 3, memcpy is 20 times slower if the target starts just past the source in a page.
    if (bytes >= 2048 &&
        (reinterpret_cast<std::size_t>(to) - reinterpret_cast<std::size_t>(from) - 1) % 4096 < 32)
        copy_between_cores(to, from, bytes);
    else if (bytes > 16)
        std::memcpy(to, from, bytes);
    else if (bytes >= 8)
        both_ends(8);
    else if (bytes >= 4)
        both_ends(4);
    else if (bytes >= 2)
        both_ends(2);
    else if (bytes == 1)
        *to = *from;
}

// Asks for all of a short payload at once. The processor's own prefetching does better over a long one.
void start_fetching(const std::byte* from, std::size_t bytes);
// Asks for cache lines that are about to be written, and that another core may still have.
void start_claiming(std::byte* to, std::size_t bytes);

// Writes past the caches where the processor can. Later stores are ordered after it.
void copy_uncached(std::byte* to, const std::byte* from, std::size_t bytes);

// Copies at least this long would push everything else out of the last-level cache.
std::size_t cache_filling_bytes();

// From this length on, two cores that swap buffers do better to copy straight from each other's than through
// a third. On some processors that is never so.
std::size_t single_copy_bytes();

}  // namespace hawser
