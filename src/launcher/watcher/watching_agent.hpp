#pragma once

#include "launcher/messages.hpp"

namespace hawser::launcher {

// An agent for ranks that it has not started. It takes a Launch, says Started once they can join it, and
// calls a rank Exited when that has left MPI. After Close, it waits for none that has yet to join.
void run_watching_agent(ChannelToCoordinator coordinator);

}  // namespace hawser::launcher
