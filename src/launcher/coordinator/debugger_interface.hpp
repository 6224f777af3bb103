// The MPIR Process Acquisition Interface, version 1.1, by which parallel debuggers find the first job's
// ranks. A debugger either starts mpirun and waits at MPIR_Breakpoint, or attaches to it later and reads the
// same table.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "launcher/messages.hpp"

// NOLINTBEGIN(readability-identifier-naming): the interface gives the names.
struct MPIR_PROCDESC {
    const char* host_name;
    const char* executable_name;
    int pid;
};
// NOLINTEND(readability-identifier-naming)

namespace hawser::launcher {

class DebuggerInterface {
public:
    DebuggerInterface() = default;
    DebuggerInterface(DebuggerInterface&&) = delete;
    ~DebuggerInterface();

    // A debugger has started mpirun, and wants the ranks before they get anywhere.
    static bool is_watched();

    // True if that completed the table, and a debugger that waited for it has let mpirun go on.
    bool add(const Launch& launch, const Started& host);

private:
    const char* kept(std::string text) { return texts_.insert(std::move(text)).first->c_str(); }

    std::vector<MPIR_PROCDESC> table_;
    std::set<std::string> texts_;
    std::size_t known_ = 0;
};

}  // namespace hawser::launcher
