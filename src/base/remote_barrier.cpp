#include "base/remote_barrier.hpp"

#include <linux/membarrier.h>
#include <sys/syscall.h>
#include <unistd.h>

namespace hawser {
namespace {

long membarrier(int command) { return syscall(SYS_membarrier, command, 0, 0); }

int barrier_command(BarrierScope scope) {
    return scope == BarrierScope::host ? MEMBARRIER_CMD_GLOBAL_EXPEDITED : MEMBARRIER_CMD_PRIVATE_EXPEDITED;
}

}  // namespace

bool remote_barrier_exists(BarrierScope scope) {
    const long commands = membarrier(MEMBARRIER_CMD_QUERY);
    return commands > 0 && (commands & barrier_command(scope)) != 0;
}

bool enrol_for_remote_barrier(BarrierScope scope) {
    return membarrier(scope == BarrierScope::host ? MEMBARRIER_CMD_REGISTER_GLOBAL_EXPEDITED
                                                  : MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED) == 0;
}

bool remote_barrier(BarrierScope scope) { return membarrier(barrier_command(scope)) == 0; }

}  // namespace hawser
