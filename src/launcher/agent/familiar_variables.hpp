#pragma once

#include <string>
#include <vector>

namespace hawser::launcher {

struct Position {
    int rank;
    int size;
};

// Tells a rank its place in other launchers' words. Wrapper scripts read those, and without them some
// libraries, such as Debian's h5py, load their serial builds.
void set_familiar_variables(std::vector<std::string>& environment, Position in_job, Position on_host);

}  // namespace hawser::launcher
