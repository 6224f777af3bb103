// Shows the Machine every access to memory that the instrumented layers make: the compiler's hooks, their
// copies and prefetches, and their mappings.
#include <pthread.h>
#include <sys/mman.h>

#include <cstring>

#include "base/copy.hpp"
#include "machine.hpp"

namespace {

using hawser::simulator::Machine;
using enum Machine::Access;

void tell(const volatile void* address, std::size_t bytes, Machine::Access kind) {
    if (Machine::running) Machine::running->access(address, bytes, kind);
}

// Only one core runs at a time, so an atomic operation needs no atomic instruction.
template <typename Word, typename Change>
Word changed(volatile Word* word, Change&& change) {
    tell(word, sizeof(Word), update);
    const Word before = *word;
    *word = static_cast<Word>(change(before));
    return before;
}

}  // namespace

// NOLINTBEGIN(bugprone-reserved-identifier, bugprone-macro-parentheses, readability-identifier-naming)
#define PLAIN_HOOKS(bytes)                                                 \
    void __tsan_read##bytes(void* address) { tell(address, bytes, load); } \
    void __tsan_write##bytes(void* address) { tell(address, bytes, store); }

#define UPDATE_HOOK(bits, name, value)                                                   \
    std::uint##bits##_t __tsan_atomic##bits##_##name(volatile std::uint##bits##_t* word, \
                                                     std::uint##bits##_t given, int) {   \
        return changed(word, [&]([[maybe_unused]] auto before) { return value; });       \
    }

#define COMPARE_HOOK(bits, strength)                                                               \
    bool __tsan_atomic##bits##_compare_exchange_##strength(volatile std::uint##bits##_t* word,     \
                                                           std::uint##bits##_t* expected,          \
                                                           std::uint##bits##_t given, int, int) {  \
        const auto wanted = *expected;                                                             \
        *expected = changed(word, [&](auto before) { return before == wanted ? given : before; }); \
        return *expected == wanted;                                                                \
    }

#define ATOMIC_HOOKS(bits)                                                                                 \
    std::uint##bits##_t __tsan_atomic##bits##_load(const volatile std::uint##bits##_t* word, int) {        \
        tell(word, sizeof *word, load);                                                                    \
        return *word;                                                                                      \
    }                                                                                                      \
    void __tsan_atomic##bits##_store(volatile std::uint##bits##_t* word, std::uint##bits##_t given, int) { \
        tell(word, sizeof *word, store);                                                                   \
        *word = given;                                                                                     \
    }                                                                                                      \
    UPDATE_HOOK(bits, exchange, given)                                                                     \
    UPDATE_HOOK(bits, fetch_add, before + given)                                                           \
    UPDATE_HOOK(bits, fetch_sub, before - given)                                                           \
    UPDATE_HOOK(bits, fetch_and, (before & given))                                                         \
    UPDATE_HOOK(bits, fetch_or, before | given)                                                            \
    UPDATE_HOOK(bits, fetch_xor, before ^ given)                                                           \
    COMPARE_HOOK(bits, strong)                                                                             \
    COMPARE_HOOK(bits, weak)

extern "C" {

PLAIN_HOOKS(1)
PLAIN_HOOKS(2)
PLAIN_HOOKS(4)
PLAIN_HOOKS(8)
PLAIN_HOOKS(16)
ATOMIC_HOOKS(8)
ATOMIC_HOOKS(16)
ATOMIC_HOOKS(32)
ATOMIC_HOOKS(64)

void __tsan_init() {}
void __tsan_vptr_update(void**, void*) {}
void __tsan_read_range(void* address, std::size_t bytes) { tell(address, bytes, load); }
void __tsan_write_range(void* address, std::size_t bytes) { tell(address, bytes, store); }
void __tsan_atomic_signal_fence(int) {}
void __tsan_atomic_thread_fence(int) {
    if (Machine::running) Machine::running->fence();
}

void* __real_memcpy(void* to, const void* from, std::size_t bytes);
void* __wrap_memcpy(void* to, const void* from, std::size_t bytes) {
    tell(from, bytes, load);
    tell(to, bytes, store);
    return __real_memcpy(to, from, bytes);
}

void* __real_mmap(void* at, std::size_t bytes, int protection, int flags, int file, off_t offset);
void* __wrap_mmap(void* at, std::size_t bytes, int protection, int flags, int file, off_t offset) {
    void* start = __real_mmap(at, bytes, protection, flags, file, offset);
    if (Machine::running && start != MAP_FAILED) Machine::running->note_mapping(start, bytes, file, offset);
    return start;
}

int __real_munmap(void* start, std::size_t bytes);
int __wrap_munmap(void* start, std::size_t bytes) {
    if (Machine::running) Machine::running->note_mapping(start, bytes, -1, 0);
    return __real_munmap(start, bytes);
}

// All cores are one thread, so the holder must get its turn.
int __wrap_pthread_mutex_lock(pthread_mutex_t* mutex) {
    while (pthread_mutex_trylock(mutex) != 0) Machine::running->pause(500);
    return 0;
}

}  // extern "C"
// NOLINTEND(bugprone-reserved-identifier, bugprone-macro-parentheses, readability-identifier-naming)

void modelled_prefetch(const void* address, int for_writing, int /*locality*/) {
    tell(address, 1, for_writing != 0 ? prefetch_for_writing : prefetch);
}

// These take the place of base/copy.cpp.
namespace hawser {

void prefetch_for_writing(const void* address) { modelled_prefetch(address, 1, 0); }
void copy_between_cores(std::byte* to, const std::byte* from, std::size_t bytes) {
    __wrap_memcpy(to, from, bytes);
}
void copy_uncached(std::byte* to, const std::byte* from, std::size_t bytes) {
    __wrap_memcpy(to, from, bytes);
}
void start_fetching(const std::byte* /*from*/, std::size_t /*bytes*/) {}
void start_claiming(std::byte* /*to*/, std::size_t /*bytes*/) {}
std::size_t single_copy_bytes() { return SIZE_MAX; }
std::size_t cache_filling_bytes() { return 16 << 20; }

}  // namespace hawser
