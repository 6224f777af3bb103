#include "fuzzing.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* bytes, std::size_t count) {
    hawser::fuzzing::Input input(bytes, count);
    hawser::fuzzing::fuzz(input);
    return 0;
}
