#include "launcher/report/profiler.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"
#include "launcher/report/page.hpp"
#include "launcher/report/sarif.hpp"

namespace hawser::launcher::report {
namespace {

// Often while a job is young, since it may be short.
constexpr Duration first_query_interval = std::chrono::milliseconds(2);
constexpr Duration longest_query_interval = std::chrono::milliseconds(500);

}  // namespace

Result<Profiler> Profiler::open(const std::string& report_path, const std::string& trace_path,
                                const std::string& sarif_path) {
    Profiler profiler;
    if (!report_path.empty()) {
        auto page = OutputFile::open("--report", report_path);
        if (!page) return page.error();
        profiler.page_ = std::move(*page);
    }
    if (!sarif_path.empty()) {
        auto file = OutputFile::open("--check", sarif_path);
        if (!file) return file.error();
        if (profiler.page_ && profiler.page_->same_as(*file))
            return Error{Fault::invalid, "--report and --check need a file each"};
        profiler.sarif_ = std::move(*file);
    }
    if (!trace_path.empty()) {
        auto file = OutputFile::open("--trace", trace_path);
        if (!file) return file.error();
        if (profiler.page_ && profiler.page_->same_as(*file))
            return Error{Fault::invalid, "--report and --trace need a file each"};
        if (profiler.sarif_ && profiler.sarif_->same_as(*file))
            return Error{Fault::invalid, "--check and --trace need a file each"};
        auto spool = file->scratch();
        if (!spool) return spool.error();
        file->clear();
        profiler.trace_.emplace(std::move(*file), std::move(*spool));
    }
    if (profiler.page_) profiler.page_->clear();
    if (profiler.sarif_) profiler.sarif_->clear();
    return profiler;
}

void Profiler::note_job(const Launch& launch) {
    if (!wanted() || records_.jobs.contains(launch.first)) return;
    records_.add_job(launch);
    query_due_ = {};
    query_interval_ = {};
}

void Profiler::hear(const Launch& launch, const RankEvent& event) {
    if (!wanted()) return;
    note_job(launch);
    Process& process = records_.processes[event.rank];
    if (const auto* profile = std::get_if<job::Profile>(&event.what))
        hear(event.rank, *profile);
    else if (const auto* reading = std::get_if<ClockReading>(&event.what))
        clocks_.hear(process.node, *reading, monotonic_now());
    else if (const auto* said = std::get_if<job::Notify>(&event.what))
        records_.add_notice(said->notice, event.rank);
    else if (std::holds_alternative<Exited>(event.what))
        process.gone = monotonic_now();
}

void Profiler::hear(int process, const job::Profile& profile) {
    // Its first byte says which it is, so that events need not be decoded twice.
    if (!profile.encoded.starts_with('\0')) {
        if (trace_ && !profile.encoded.empty()) trace_->add(process, profile.encoded);
    } else if (auto part = job::decode<job::profile::Part>(profile.encoded)) {
        records_.add_summary(process, std::get<job::profile::Summary>(std::move(*part)));
    }
}

void Profiler::hear(const NodeNotice& news) {
    if (wanted()) records_.add_notice(news.what.notice, std::nullopt);
}

void Profiler::watch(Poller& poller, Branches& hosts) {
    if (!trace_ || records_.hosts.size() < 2) return;
    if (const auto now = SteadyClock::now(); now >= query_due_) {
        hosts.send(ClockQuery{monotonic_now()});
        query_interval_ = std::clamp(query_interval_ * 9 / 8, first_query_interval, longest_query_interval);
        query_due_ = now + query_interval_;
    }
    poller.at(query_due_, [] {});
}

Profiler::Written Profiler::write(const Failure& failure) {
    records_.end = monotonic_now();
    records_.failure = {failure.status, printable(failure.text)};
    Written written;
    const auto say = [&](const std::string& line) { written.lines += fmt::format("hawser: {}\n", line); };
    const auto check = [&](const auto& result) {
        if (!result) say(result.error().message);
        written.failed |= !result;
    };
    if (page_) check(write_page(records_, *page_));
    if (sarif_) {
        sarif_->write(sarif_of(records_.findings));
        check(sarif_->finish());
    }
    if (trace_) {
        clocks_.settle();
        const auto missing = trace_->write(records_, clocks_);
        check(missing);
        if (missing)
            for (const std::string& line : *missing) say(line);
    }
    return written;
}

}  // namespace hawser::launcher::report
