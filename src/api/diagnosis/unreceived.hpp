#pragma once

#include "engine/engine.hpp"

namespace hawser::api {

// Gives a notice if messages have come that were never received. Nothing more may be on its way.
void name_unreceived_messages(Engine& engine);

}  // namespace hawser::api
