// Where this process's program made the MPI call that is under way.
#pragma once

#include <map>
#include <unordered_map>

#include "base/lock.hpp"
#include "symbols/symbols.hpp"

namespace hawser::symbols {

class CallSites {
public:
    // The choice is that of Symbols::place_of(). One place is always the same object, and lasts as long as
    // this does. Python is asked only if a `lock` is given, which is then released for a moment.
    const job::Place& here(Lock* lock);

    Symbols& symbols() { return symbols_; }

private:
    // What is known of one return address.
    struct Code {
        const job::Place* place = nullptr;  // Null within MPI.
        bool ends_frames = false;
        int vain_searches = 0;  // For a source line further out, when this was the program's innermost frame.
    };

    Code& code_at(std::uintptr_t address);

    Symbols symbols_;
    std::unordered_map<std::uintptr_t, Code> known_;
    std::map<std::pair<std::string, int>, job::Place> python_lines_;
    job::Place unknown_;
};

}  // namespace hawser::symbols
