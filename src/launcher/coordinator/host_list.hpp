// The hosts that a user names, on the command line or in a file.
#pragma once

#include <limits>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.hpp"

namespace hawser::launcher {

struct HostEntry {
    static constexpr int unlimited = std::numeric_limits<int>::max();

    std::string name;
    int slots = 1;
    int most_slots = unlimited;
    bool counted = true;  // False for a line of a file that has only a name.
    int port = 0;         // ssh's, if it is not the usual one.
};

// In the order given. A host may have several entries.
using HostList = std::vector<HostEntry>;

Result<> check_host_name(std::string_view name);

// "a,b:4,[::1]:2".
Result<HostList> parse_hosts(std::string_view text);

// Open MPI's "a slots=4", MPICH's "a:4", Grid Engine's "a 4 queue@a", or PBS's line for each slot.
Result<HostList> read_host_file(const std::string& path);

}  // namespace hawser::launcher
