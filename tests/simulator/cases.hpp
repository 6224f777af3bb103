// Directed tests: one fault each, with what must follow from it.
#pragma once

#include <span>
#include <string_view>

#include "timeline.hpp"

namespace hawser::simulator {

struct Case {
    std::string_view name;
    void (*run)(Timeline&);
};

std::span<const Case> cases();

}  // namespace hawser::simulator
