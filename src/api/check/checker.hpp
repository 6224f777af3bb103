// The observer behind `mpirun --check`. docs/checking.md says what it finds, and how.
#pragma once

#include "engine/engine.hpp"
#include "observe/observer.hpp"

namespace hawser::api::checking {

// The predefined datatypes must exist.
void start(Engine& engine, observe::Observers& observers);

}  // namespace hawser::api::checking
