// Where in its program a thread is. Nothing here allocates, so a crashing process may use it.
#pragma once

#include <array>
#include <climits>
#include <cstddef>
#include <cstdint>
#include <span>

#include "base/function_ref.hpp"

namespace hawser {

// Fills `addresses` with the calling thread's frames, innermost first, and returns the part that it
// filled. Each lies within the instruction that the frame is at. In a signal handler, the frame that
// was interrupted comes first.
std::span<std::uintptr_t> take_stack_trace(std::span<std::uintptr_t> addresses, bool in_handler = false);

// The DWARF numbers of the two registers that locate a frame's variables.
#if defined(__aarch64__)
inline constexpr int frame_register = 29;
inline constexpr int stack_register = 31;
#else
inline constexpr int frame_register = 6;
inline constexpr int stack_register = 7;
#endif

// A function that is in the middle of a call.
struct StackFrame {
    std::uintptr_t code;  // Within the instruction that made the call.
    std::uintptr_t stack_pointer;
    std::uintptr_t frame_pointer;
};

// Visits the calling thread's frames, innermost first, until `visit` returns false.
void walk_stack(FunctionRef<bool(const StackFrame&)> visit);

// An address as the file that it was loaded from knows it.
class LoadedAddress {
public:
    explicit LoadedAddress(std::uintptr_t address);
    LoadedAddress(LoadedAddress&&) = delete;

    const char* file() const { return file_; }  // Empty if there is none.
    std::uint64_t offset() const { return offset_; }

private:
    const char* file_ = "";
    std::uint64_t offset_;
    std::array<char, PATH_MAX> program_;
};

}  // namespace hawser
