#pragma once

#include "base/result.hpp"

namespace hawser {

class Engine;

// Gives an engine the real transports that its settings select and that are of use to its job.
Result<> add_transports(Engine& engine);

}  // namespace hawser
