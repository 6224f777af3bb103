#pragma once

#include "base/result.hpp"

namespace hawser {

class Engine;

// Gives the engine the transports that the settings allow and that this job can use.
Result<> add_transports(Engine& engine);

}  // namespace hawser
