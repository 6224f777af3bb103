// A memory barrier that one thread runs on behalf of others, so that their common path needs none.
#pragma once

namespace hawser {

enum class BarrierScope {
    process,  // This process's other threads.
    host,     // The threads of every process that has enrolled.
};

// Each is false where the kernel lacks membarrier(2) or a sandbox refuses it.
bool remote_barrier_exists(BarrierScope scope);
bool enrol_for_remote_barrier(BarrierScope scope);
bool remote_barrier(BarrierScope scope);

}  // namespace hawser
