// mpirun --trace. Events wait in a temporary file as they came, until the hosts' clocks are known.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "launcher/report/host_clocks.hpp"
#include "launcher/report/output_file.hpp"
#include "launcher/report/records.hpp"

namespace hawser::launcher::report {

class Trace {
public:
    Trace(OutputFile file, OutputFile spool) : file_(std::move(file)), spool_(std::move(spool)) {}

    // An encoded job::profile::Part that holds events.
    void add(int process, std::string_view encoded);
    // Returns what it lacks, as sentences.
    Result<std::vector<std::string>> write(const Records& records, const HostClocks& clocks);

private:
    OutputFile file_;
    OutputFile spool_;
};

}  // namespace hawser::launcher::report
