// The coordinator's side of diagnosis: it explains deadlocks and mismatched collectives, and shows the
// job to `hawser ps`. See docs/diagnosis.md.
#pragma once

#include <functional>
#include <map>

#include "launcher/diagnosis/audit.hpp"
#include "launcher/diagnosis/deadlock_watch.hpp"
#include "launcher/diagnosis/findings.hpp"
#include "launcher/diagnosis/silence_watch.hpp"
#include "launcher/diagnosis/status_socket.hpp"

namespace hawser::launcher {

class JobDiagnosis {
public:
    using Printer = std::function<void(const std::string& lines)>;

    JobDiagnosis(Jobs& jobs, Branches& hosts, Printer print);

    void hear(const Stalled& news) { deadlocks_.hear(news); }
    void hear(const Surveyed& news) { status_collector_.hear(news); }
    void hear(const Job& job, int rank, const job::CollectiveLogs& logs);
    void hear(const job::Finding& finding) { findings_.add(finding); }
    void hear(int process, const job::HoldsMet& news);
    Findings& findings() { return findings_; }

    // Prints what every rank is doing under that heading, unless none uses MPI, and then calls `then`.
    void show(std::string heading, std::function<void()> then);
    void watch(Poller& poller);

private:
    struct PendingAudit {
        Audit audit;
        int ranks = 0;
    };

    // A deadlock that the checker brought about. It is a finding once all that was held has been matched.
    struct HeldDeadlock {
        job::Finding finding;
        std::string details;
        std::set<int> unmet;  // Processes.
    };

    void on_deadlock(const JobView& view);
    void on_checked_deadlock(JobView view);
    void on_silence(const JobView& view);

    Jobs& jobs_;
    Printer print_;
    StatusCollector status_collector_;
    DeadlockWatch deadlocks_;
    SilenceWatch silences_;
    StatusServer server_;
    Findings findings_;
    std::map<std::uint64_t, HeldDeadlock> held_deadlocks_;  // By the question that proved it.
    std::map<std::uint64_t, PendingAudit> audits_;          // By job.
};

}  // namespace hawser::launcher
