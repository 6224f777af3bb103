// Kinds of memory, and how to tell them. discovery.cpp has the means.
#pragma once

#include <cstdint>

namespace hawser::memory {

// Where a buffer's bytes live. The processor can load and store only those of the host, pinned or not.
// Managed memory counts as a device's, since a copy engine reads it without moving its pages.
enum class Kind : std::uint8_t { host, device };

namespace detail {
// Points to a word that is null only while no driver can be in the process.
[[gnu::visibility("hidden")]] extern const void* const* driver_sign;
}  // namespace detail

// The test that the short paths make. If it is false, every address is the host's.
inline bool may_have_driver() {
    // Relaxed: the program has ordered the loading of its driver before any call with that driver's memory.
    return __atomic_load_n(__atomic_load_n(&detail::driver_sign, __ATOMIC_RELAXED), __ATOMIC_RELAXED) !=
           nullptr;
}

[[gnu::noinline]] Kind ask_driver_for_kind(const void* address);
inline Kind kind_of(const void* address) {
    if (!may_have_driver()) [[likely]]
        return Kind::host;
    return ask_driver_for_kind(address);
}

}  // namespace hawser::memory
