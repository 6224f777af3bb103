// Where the ranks' output goes, and what stands before its lines.
#pragma once

#include <array>
#include <string>
#include <string_view>

#include "base/poller.hpp"

namespace hawser::launcher {

// The strings are patterns: see expand_pattern.
struct OutputPolicy {
    bool has_files() const { return !files[0].empty() || !files[1].empty(); }

    std::string prefix;
    bool timestamps = false;
    std::array<std::string, 2> files;  // By Stream. Empty for mpirun's own stream.
    bool copies = false;               // What goes to a file goes to mpirun's own stream too.
    bool merges = false;               // The ranks' errors go where their output goes.
};

// Whose output a pattern is expanded for.
struct OutputSource {
    int process = 0;  // Spawned processes are numbered on from the ranks.
    int job_size = 1;
    bool spawned = false;
    int node = 0;
    std::string host;
};

// Hydra's %r (rank), %h (host), %p (the host's number), %g (1 in a spawned job, or else 0), %t (seconds since
// the start) and %%. %R is the rank with as many digits as the job's size, as Open MPI's files have it.
std::string expand_pattern(std::string_view pattern, const OutputSource& source, Duration running_time);
bool is_pattern(std::string_view text);
// The pattern that stands for this very text.
std::string literal_pattern(std::string_view text);

}  // namespace hawser::launcher
