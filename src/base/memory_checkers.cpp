#include "base/memory_checkers.hpp"

#if HAWSER_HAS_VALGRIND
#include <valgrind/memcheck.h>
#endif

#include <cstdio>

// These two are null unless the program has brought AddressSanitizer's runtime.
[[gnu::weak, gnu::visibility("default")]] void* asan_region_is_poisoned(void* start, std::size_t bytes) asm(
    "__asan_region_is_poisoned");
[[gnu::weak, gnu::visibility("default")]] void asan_report_error(
    void* code, void* frame, void* stack, void* address, int is_write,
    std::size_t bytes) asm("__asan_report_error");

namespace hawser {

const bool under_address_sanitizer = asan_region_is_poisoned != nullptr && asan_report_error != nullptr;

void report_if_poisoned(const void* start, std::size_t bytes, const char* argument) {
    void* poisoned = asan_region_is_poisoned(const_cast<void*>(start), bytes);
    if (!poisoned) return;
    std::fprintf(stderr, "hawser: %s of an MPI call includes memory that the program may not use\n",
                 argument);
    asan_report_error(__builtin_return_address(0), __builtin_frame_address(0), &poisoned, poisoned, 0, bytes);
}

#if HAWSER_HAS_VALGRIND
const bool under_valgrind = [] { return RUNNING_ON_VALGRIND != 0; }();

void detail::mark_defined_for_valgrind(const void* start, std::size_t bytes) {
    VALGRIND_MAKE_MEM_DEFINED(start, bytes);
}

void detail::set_valgrind_muted(bool muted) {
    if (muted)
        VALGRIND_DISABLE_ERROR_REPORTING;
    else
        VALGRIND_ENABLE_ERROR_REPORTING;
}
#else
const bool under_valgrind = false;
void detail::mark_defined_for_valgrind(const void* /*start*/, std::size_t /*bytes*/) {}
void detail::set_valgrind_muted(bool /*muted*/) {}
#endif

}  // namespace hawser
