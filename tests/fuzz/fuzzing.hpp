// What the fuzzers share. Each defines fuzz(), which must come back from any bytes.
#pragma once

#include <fuzzer/FuzzedDataProvider.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <string>
#include <string_view>

#include "base/descriptor.hpp"

namespace hawser::fuzzing {

using Input = FuzzedDataProvider;

void fuzz(Input& input);

inline void require(bool holds, const char* promise) {
    if (holds) return;
    std::fprintf(stderr, "broken promise: %s\n", promise);
    std::abort();
}

inline void write_all(int descriptor, std::string_view bytes) {
    require(write(descriptor, bytes.data(), bytes.size()) == std::ssize(bytes), "the input can be written");
}

// A file that lasts as long as this does.
class MemoryFile {
public:
    explicit MemoryFile(std::string_view contents) { write_all(file_.get(), contents); }
    std::string path() const { return "/proc/self/fd/" + std::to_string(file_.get()); }

private:
    Descriptor file_{memfd_create("input", 0)};
};

}  // namespace hawser::fuzzing
