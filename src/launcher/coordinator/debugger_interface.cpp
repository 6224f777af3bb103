#include "launcher/coordinator/debugger_interface.hpp"

// These are dynamic symbols of mpirun, so that stripping leaves them: see debugger_interface.list.
// NOLINTBEGIN(readability-identifier-naming): the interface gives the names.
#pragma GCC visibility push(default)
extern "C" {
MPIR_PROCDESC* volatile MPIR_proctable = nullptr;
volatile int MPIR_proctable_size = 0;
volatile int MPIR_being_debugged = 0;
volatile int MPIR_debug_state = 0;
// Only their presence counts: mpirun is no rank, and the debugger need not attach to every rank to release
// it.
int MPIR_i_am_starter = 0;
int MPIR_partial_attach_ok = 0;

[[gnu::noinline]] void MPIR_Breakpoint() { asm volatile("nop" ::: "memory"); }
}
#pragma GCC visibility pop
// NOLINTEND(readability-identifier-naming)

namespace hawser::launcher {

constexpr int debug_state_spawned = 1;

DebuggerInterface::~DebuggerInterface() {
    MPIR_proctable_size = 0;
    MPIR_proctable = nullptr;
}

bool DebuggerInterface::is_watched() { return MPIR_being_debugged != 0; }

bool DebuggerInterface::add(const Launch& launch, const Started& host) {
    table_.resize(launch.ranks.size());
    for (const auto [rank, pid] : host.processes) {
        const std::string& login = launch.names[launch.ranks[rank].node];  // It may start with USER@.
        table_[rank] = {kept(login.substr(login.rfind('@') + 1)),
                        kept(host.programs[launch.ranks[rank].application]), pid};
    }
    known_ += host.processes.size();
    if (known_ < table_.size()) return false;
    MPIR_proctable = table_.data();
    MPIR_proctable_size = launch.size();
    MPIR_debug_state = debug_state_spawned;
    MPIR_Breakpoint();
    return true;
}

}  // namespace hawser::launcher
