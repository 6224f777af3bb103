#include "launcher/diagnosis/job_diagnosis.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"
#include "job/report.hpp"
#include "launcher/diagnosis/deadlock.hpp"
#include "launcher/diagnosis/overview.hpp"
#include "launcher/diagnosis/wording.hpp"

namespace hawser::launcher {

JobDiagnosis::JobDiagnosis(Jobs& jobs, Branches& hosts, Printer print)
    : jobs_(jobs),
      print_(std::move(print)),
      status_collector_(jobs, hosts),
      deadlocks_(jobs, status_collector_, [this](const JobView& view) { on_deadlock(view); }),
      server_(status_collector_) {}

void JobDiagnosis::watch(Poller& poller) {
    server_.watch(poller);
    deadlocks_.watch(poller);
    status_collector_.watch(poller);
}

void JobDiagnosis::on_deadlock(const JobView& view) {
    const bool ends = view.ranks.front().status.ends_on_deadlock;
    print_(
        fmt::format("hawser: deadlock: every rank waits for another, and no message is on its way.\n{}{}{}",
                    explain_deadlock(view), ends ? "" : job::describe_advice(NoticeId::deadlock),
                    job::point_to_explanation(NoticeId::deadlock)));
    if (ends) jobs_.first().verdict.fail({1, "the job was ended, as `end_on_deadlock` asks"});
}

void JobDiagnosis::hear(const Job& job, int rank, const job::CollectiveLogs& logs) {
    PendingAudit& pending = audits_[logs.job];
    for (const job::Communicator& communicator : logs.communicators) pending.audit.add(rank, communicator);
    if (++pending.ranks < job.launch.size()) return;
    const std::vector<std::string> findings = pending.audit.findings(
        {job::describe_ranks, CommunicatorNames()}, [](const job::Communicator&) { return true; });
    audits_.erase(logs.job);
    if (findings.empty()) return;
    print_(fmt::format("hawser: ranks{} made collective calls that do not match.\n  {}\n{}{}",
                       job.launch.spawned() ? " of a spawned job" : "", joined(findings, "\n  "),
                       job::describe_advice(NoticeId::collective_mismatch),
                       job::point_to_explanation(NoticeId::collective_mismatch)));
}

void JobDiagnosis::show(std::string heading, std::function<void()> then) {
    status_collector_.ask(
        true, [this, heading = std::move(heading), then = std::move(then)](const JobView& view) {
            if (std::any_of(view.ranks.begin(), view.ranks.end(),
                            [](const RankView& rank) { return !rank.procedure.empty(); }))
                print_(fmt::format("hawser: {}\n{}", heading, describe_overview(view, nullptr)));
            then();
        });
}

}  // namespace hawser::launcher
