// A memory barrier that one thread runs on behalf of the process's others, so that their common path needs
// none. It interrupts only the cores on which those threads are running.
#pragma once

namespace hawser {

// Each is false where the kernel lacks membarrier(2) or a sandbox refuses it.
bool remote_barrier_exists();
bool enrol_for_remote_barrier();
bool remote_barrier();

}  // namespace hawser
