// The program's own variables, on the stack and static, as its debug information declares them.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "symbols/symbols.hpp"

namespace hawser::symbols {

// One number within a variable. A complex number is two of them.
struct Scalar {
    enum class Kind : std::uint8_t { signed_integer, unsigned_integer, real };

    Kind kind;
    std::uint64_t bytes;
    std::uint64_t offset;  // Of the byte that was asked for, within the number.
    std::string type;      // As the source names it.
};

struct Variable {
    std::string name;
    std::uintptr_t address = 0;
    std::uint64_t bytes = 0;
    // What is at an offset. Nothing for padding, and for what may hold anything, as unions and characters
    // may.
    std::function<std::optional<Scalar>(std::uint64_t)> scalar_at;
};

class Variables {
public:
    explicit Variables(Symbols& symbols) : symbols_(symbols) {}

    // Both give all that may be at the address, since compilers let variables share memory.
    std::vector<Variable> on_stack(std::uintptr_t address);
    std::vector<Variable> in_static_data(std::uintptr_t address);

    // What a local variable's address is counted from.
    enum class Base : std::uint8_t { call_frame, frame_pointer, stack_pointer };
    struct Local {
        Variable variable;  // Its address is an offset from the base.
        Base base;
        bool in_scope;
    };

private:
    Symbols& symbols_;
    std::map<std::uintptr_t, std::vector<Local>> locals_;   // By the code that a frame is at.
    std::map<std::string, std::vector<Variable>> statics_;  // By file, in the order of their addresses there.
};

}  // namespace hawser::symbols
