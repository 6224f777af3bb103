#pragma once

#include "launcher/messages.hpp"

namespace hawser::launcher {

// Runs one host's ranks as the coordinator directs. When it returns, which it also does if the
// coordinator goes away, no descendant of this process is left.
void run_agent(ChannelToCoordinator coordinator);

}  // namespace hawser::launcher
