// Runs measure.c as a job, and collects what it prints.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "base/result.hpp"

namespace hawser::cli::bench {

struct Measurements {
    int ranks = 0;
    int partner = 0;  // The rank that rank 0 exchanges messages with.
    std::array<std::string, 2> hosts;
    std::map<std::string, std::map<std::int64_t, double>> seconds;  // By series, and then by bytes.
};

// `options` are mpirun's, and `arguments` the program's. A terminal on stderr gets a progress bar.
Result<Measurements> measure(const std::vector<std::string>& options,
                             const std::vector<std::string>& arguments);

// "16 KiB".
std::string describe_size(std::int64_t bytes);

}  // namespace hawser::cli::bench
