#pragma once

#include <string>

#include "launcher/diagnosis/views.hpp"

namespace hawser::launcher {

// Indented lines, for a job whose ranks are all stuck: a cycle, each rank's call, and the likely cause.
std::string explain_deadlock(const JobView& view);

}  // namespace hawser::launcher
