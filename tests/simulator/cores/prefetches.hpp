// It comes before every instrumented file, and gives the model the prefetches, which the compiler does not
// report.
#pragma once

#define prefetch_for_writing unmodelled_prefetch_for_writing
#include "base/cpu.hpp"
#undef prefetch_for_writing

namespace hawser {
void prefetch_for_writing(const void* address);
}
void modelled_prefetch(const void* address, int for_writing = 0, int locality = 3);
#define __builtin_prefetch modelled_prefetch
