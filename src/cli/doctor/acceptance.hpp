// `hawser doctor --acceptance`: checked traffic and measurements on each transport that the hosts have.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "cli/doctor/findings.hpp"

namespace hawser::cli::doctor {

// One run of accept.c.
struct Trial {
    std::string name;                             // "plain" or "shortages".
    std::vector<std::string> options;             // mpirun's.
    std::map<std::string, std::int64_t> wrong{};  // By check: the buffers that held wrong data.
    std::vector<std::string> output{};            // All else that the job printed, with its counters.
    bool passed = false;
};

struct Acceptance {
    std::string transport;
    std::vector<Trial> trials{};
    std::optional<double> latency_microseconds{};
    std::optional<double> megabytes_a_second{};
    std::optional<double> ports_megabytes_a_second{};  // Of the first host's ports for it, together.
};

// `options` name the hosts to mpirun. A trial that fails becomes a finding. It tries nothing unless every
// host was examined, since no job would start.
Result<std::vector<Acceptance>> try_transports(const Cluster& given, const std::vector<std::string>& options,
                                               Findings& findings);

}  // namespace hawser::cli::doctor
