#pragma once

#include <fmt/format.h>

#include <stdexcept>

namespace hawser::simulator {

// The library, or the simulator itself, broke a promise. It ends the run.
struct Violation : std::runtime_error {
    using std::runtime_error::runtime_error;
};

template <typename... Arguments>
void check(bool holds, fmt::format_string<const Arguments&...> otherwise, const Arguments&... arguments) {
    if (!holds) throw Violation(fmt::format(otherwise, arguments...));
}

}  // namespace hawser::simulator
