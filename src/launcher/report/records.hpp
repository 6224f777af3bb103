// All that mpirun has heard of a job, for its report and its trace. Moments are nanoseconds on this
// host's monotonic clock, but for those in a summary.
#pragma once

#include <ctime>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "job/profile.hpp"
#include "launcher/diagnosis/findings.hpp"
#include "launcher/messages.hpp"

namespace hawser::launcher::report {

std::int64_t monotonic_now();

struct Process {
    bool finished() const;

    int first = 0;  // Of its job.
    int node = 0;
    // The latest, by job id. A script may run several MPI programs, one after another.
    std::map<std::uint64_t, job::profile::Summary> summaries;
    std::int64_t last_heard = 0;
    std::optional<std::int64_t> gone;
};

struct JobRecord {
    int size = 0;
    std::string command;
};

struct NoticeRecord {
    Notice notice;
    std::optional<int> process;  // Else the launcher's own.
    std::int64_t moment = 0;
};

struct Records {
    static constexpr std::size_t most_notices = 1000;

    // Does nothing for a job that is known.
    void add_job(const Launch& launch);
    void add_summary(int process, job::profile::Summary summary);
    void add_notice(const Notice& notice, std::optional<int> process);

    int size() const { return static_cast<int>(processes.size()); }
    // Nothing for a process that another mpirun started.
    std::optional<int> process_of(const job::Process& peer) const;
    // "rank 3", or "rank 3 of spawned job 1".
    std::string describe(int process) const;

    std::int64_t start = monotonic_now();
    std::int64_t end = 0;
    std::time_t date = std::time(nullptr);
    Failure failure{0, ""};
    std::vector<std::string> hosts;  // By node. Like all text from users here, they are printable.
    std::map<int, JobRecord> jobs;   // By first process.
    std::map<std::uint64_t, int> first_processes;  // By job id.
    std::vector<Process> processes;
    std::vector<NoticeRecord> notices;
    std::uint64_t notices_left_out = 0;
    std::vector<Findings::Entry> findings;
};

}  // namespace hawser::launcher::report
