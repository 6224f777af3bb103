// Finds a GPU's driver once the program has loaded it, which may be at any time. Hawser never loads one.
#pragma once

#include "memory/driver.hpp"

namespace hawser::memory {

// Null unless the process has loaded one.
Driver* loaded_driver();

// One lives while MPI starts. From its end on, may_have_driver() is false until the program next loads a
// library, provided that the last library so far came with Hawser or was loaded by it.
class LibraryWatch {
public:
    LibraryWatch();
    LibraryWatch(LibraryWatch&&) = delete;
    ~LibraryWatch();

private:
    const void* last_before_;
};

}  // namespace hawser::memory
