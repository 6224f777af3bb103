// The coordinator's side of --report and --trace.
#pragma once

#include <optional>
#include <string>

#include "base/poller.hpp"
#include "launcher/report/host_clocks.hpp"
#include "launcher/report/output_file.hpp"
#include "launcher/report/records.hpp"
#include "launcher/report/trace.hpp"
#include "launcher/tree/branches.hpp"

namespace hawser::launcher::report {

// With neither file it does nothing.
class Profiler {
public:
    // An empty path is no file.
    static Result<Profiler> open(const std::string& report_path, const std::string& trace_path,
                                 const std::string& sarif_path = "");

    void note_job(const Launch& launch);
    void hear(const Launch& launch, const RankEvent& event);
    void hear(const NodeNotice& news);
    // Asks the other hosts for the time, when that is due.
    void note_findings(const std::vector<Findings::Entry>& findings) { records_.findings = findings; }
    void watch(Poller& poller, Branches& hosts);

    struct Written {
        std::string lines;  // For the user.
        bool failed = false;
    };
    Written write(const Failure& failure);

private:
    bool wanted() const { return page_ || trace_; }
    void hear(int process, const job::Profile& profile);

    std::optional<OutputFile> page_;
    std::optional<OutputFile> sarif_;
    std::optional<Trace> trace_;
    Records records_;
    HostClocks clocks_;
    SteadyClock::time_point query_due_;
    Duration query_interval_{};
};

}  // namespace hawser::launcher::report
