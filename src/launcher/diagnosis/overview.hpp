// What `hawser ps`, `hawser top` and --timeout show of a job.
#pragma once

#include <string>
#include <vector>

#include "launcher/diagnosis/views.hpp"

namespace hawser::launcher {

// One host's end of a rail, summed over its ranks.
struct RailSummary {
    std::string_view state() const;

    std::string host;
    job::Rail totals;
    double sent_per_second = 0;
    double received_per_second = 0;
};

// Rates are since `earlier`, or over the job's whole life if that is null.
std::vector<RailSummary> summarise_rails(const JobView& view, const JobView* earlier);

// Indented lines: like ranks together, and then the rails.
std::string describe_overview(const JobView& view, const JobView* earlier);

}  // namespace hawser::launcher
