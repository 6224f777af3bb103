#pragma once

namespace hawser::launcher {

// Watches this host's part of a job that another launcher has started: see job/foreign/watcher_link.hpp.
// Standard input leads to the host's first rank. It returns the exit status.
int run_watcher();

}  // namespace hawser::launcher
