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
      silences_(std::chrono::seconds(std::min<std::size_t>(jobs.first().launch.stuck_seconds, INT32_MAX)),
                status_collector_, [this](const JobView& view) { on_silence(view); }),
      server_(status_collector_) {}

void JobDiagnosis::watch(Poller& poller) {
    server_.watch(poller);
    print_(findings_.take_due(poller));
    deadlocks_.watch(poller);
    silences_.watch(poller);
    status_collector_.watch(poller);
}

void JobDiagnosis::on_deadlock(const JobView& view) {
    if (view.ranks.front().status.checked) return on_checked_deadlock(view);
    const bool ends = view.ranks.front().status.ends_on_deadlock;
    print_(
        fmt::format("hawser: deadlock: every rank waits for another, and no message is on its way.\n{}{}{}",
                    explain_deadlock(view), ends ? "" : job::describe_advice(NoticeId::deadlock),
                    job::point_to_explanation(NoticeId::deadlock)));
    if (ends) jobs_.first().verdict.fail({1, "the job was ended, as `end_on_deadlock` asks"});
}

void JobDiagnosis::on_checked_deadlock(JobView view) {
    // One may follow the last so soon that the ranks' pages do not yet show them waiting.
    for (RankView& rank : view.ranks) rank.activity = Activity::waiting;
    HeldDeadlock deadlock{{job::FindingId::hidden_deadlock,
                           "the job deadlocks unless sends are buffered and collective calls return early",
                           {}},
                          explain_deadlock(view),
                          {}};
    for (const RankView& rank : view.ranks) {
        if (rank.status.held) deadlock.unmet.insert(rank.process);
        for (const job::Wait& wait : rank.status.waits)
            deadlock.finding.parties.push_back({rank.rank, wait.procedure, "", wait.place});
    }
    if (deadlock.unmet.empty()) {
        findings_.add({job::FindingId::deadlock, "every rank waits for another, and no message is on its way",
                       std::move(deadlock.finding.parties)},
                      std::move(deadlock.details));
        return jobs_.first().verdict.fail({1, "the job was ended at its deadlock"});
    }
    held_deadlocks_[view.ranks.front().status.serial] = std::move(deadlock);
    status_collector_.release_holds();
    deadlocks_.rearm();
}

void JobDiagnosis::hear(int process, const job::HoldsMet& news) {
    const auto entry = held_deadlocks_.find(news.question);
    if (entry == held_deadlocks_.end()) return;
    auto& [finding, details, unmet] = entry->second;
    unmet.erase(process);
    if (!unmet.empty()) return;
    findings_.add(finding, std::move(details));
    held_deadlocks_.erase(entry);
}

void JobDiagnosis::on_silence(const JobView& view) {
    print_(fmt::format(
        "hawser: probably stuck: no message has arrived for {}, and every rank waits or only polls.\n{}{}{}",
        describe_time(static_cast<std::int64_t>(jobs_.first().launch.stuck_seconds) * 1000),
        describe_overview(view, nullptr), job::describe_advice(NoticeId::probably_stuck),
        job::point_to_explanation(NoticeId::probably_stuck)));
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
