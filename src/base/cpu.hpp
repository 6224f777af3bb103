#pragma once

#include <cstddef>

namespace hawser {

inline constexpr std::size_t cache_line = 64;
// Processors fetch lines in pairs, so words with different writers stay this far apart.
inline constexpr std::size_t false_sharing_range = 128;

// Takes a line from the other cores' caches, ahead of a store to it.
inline void prefetch_for_writing(const void* address) {
#if defined(__x86_64__)
    // Compilers emit it only when told of a recent processor, though older ones just ignore it.
    asm("prefetchw %0" : : "m"(*static_cast<const char*>(address)));
#else
    __builtin_prefetch(address, 1);
#endif
}

// Tells the core that this is a spin loop, so that it favours its sibling thread.
inline void relax() {
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    asm volatile("isb");
#endif
}

}  // namespace hawser
