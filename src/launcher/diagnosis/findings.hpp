// The findings of a job's checkers. Each is printed once, with all the ranks that had the like at about that
// time.
#pragma once

#include <functional>
#include <map>
#include <set>

#include "base/poller.hpp"
#include "job/finding.hpp"

namespace hawser::launcher {

class Findings {
public:
    struct Entry {
        job::Finding finding;  // The first of its like.
        std::string details;   // See job::describe_finding().
        std::set<int> ranks;   // Of the parties to all of them.
    };

    void add(const job::Finding& finding, std::string details = "");
    // These return what is to be printed. The last adds a line that sums up.
    std::string take_due(Poller& poller);
    std::string take_unprinted();
    std::string take_all();

    const std::vector<Entry>& entries() const { return entries_; }
    std::size_t count(job::Severity severity) const;

private:
    std::vector<Entry> entries_;
    std::map<std::string, std::size_t> by_likeness_;
    std::size_t printed_ = 0;
    SteadyClock::time_point due_;
};

}  // namespace hawser::launcher
