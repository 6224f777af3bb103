#include "launcher/report/document.hpp"

#include <json/writer.h>

#include <algorithm>
#include <array>
#include <set>
#include <span>

#include "base/text.hpp"
#include "job/report.hpp"
#include "launcher/report/analysis.hpp"

namespace hawser::launcher::report {
namespace {

using Json::Value;

constexpr int report_version = 1;
// Each rank's time is given for the costliest calls, as many as keep to this many figures.
constexpr std::size_t most_figures_by_rank = 8192;
constexpr std::size_t fewest_calls_by_rank = 5;
constexpr std::array traffic_names{"point_to_point", "collective", "one_sided"};

Value seconds(std::int64_t nanoseconds) {
    return nanoseconds == 0 ? Value(0) : Value(static_cast<double>(nanoseconds) / 1e9);
}
Value count(std::uint64_t number) { return number; }

template <typename Items, typename Convert>
Value list(const Items& items, Convert convert) {
    Value all(Json::arrayValue);
    for (const auto& item : items) all.append(convert(item));
    return all;
}
template <typename Items>
Value list(const Items& items) {
    return list(items, [](const auto& item) { return Value(item); });
}

template <typename Convert>
Value rows(const Matrix& matrix, Convert convert) {
    Value all(Json::arrayValue);
    for (std::size_t row = 0; row < matrix.side; ++row)
        all.append(list(std::span(matrix.cells).subspan(row * matrix.side, matrix.side), convert));
    return all;
}

void describe_job(const Records& records, Value& document) {
    document["format"] = "hawser-report";
    document["version"] = report_version;
    document["hawser"] = HAWSER_VERSION;
    document["date"] = static_cast<std::int64_t>(records.date);
    document["seconds"] = seconds(records.end - records.start);
    document["status"] = records.failure.status;
    document["failure"] = records.failure.text;
    document["hosts"] = list(records.hosts);
    std::set<int> crowded;
    for (const Process& process : records.processes)
        for (const auto& [job, summary] : process.summaries)
            if (summary.crowded) crowded.insert(process.node);
    document["crowded_hosts"] = list(crowded);
    for (const auto& [first, job] : records.jobs) {
        Value& entry = document["jobs"].append({});
        entry["first"] = first;
        entry["size"] = job.size;
        entry["command"] = job.command;
    }
}

Value ranks_of(const Records& records, const Analysis& analysis) {
    Value ranks;
    ranks["host"] = list(records.processes, [](const Process& process) { return process.node; });
    ranks["state"] = list(records.processes, [](const Process& process) {
        return process.summaries.empty() ? "absent" : process.finished() ? "finished" : "unfinished";
    });
    ranks["threads"] = list(records.processes, [](const Process& process) {
        std::uint32_t threads = 0;
        for (const auto& [job, summary] : process.summaries) threads = std::max(threads, summary.threads);
        return threads;
    });
    const auto column = [&](const char* name, std::int64_t RankTimes::*field) {
        ranks[name] = list(analysis.times, [&](const RankTimes& times) { return seconds(times.*field); });
    };
    column("seconds", &RankTimes::reported);
    column("unreported_seconds", &RankTimes::unreported);
    column("mpi_seconds", &RankTimes::in_mpi);
    column("waited_seconds", &RankTimes::waited);
    column("caused_point_to_point_seconds", &RankTimes::caused_point_to_point);
    column("caused_collective_seconds", &RankTimes::caused_collective);
    return ranks;
}

void describe_calls(const Records& records, Value& document) {
    struct Sum {
        job::profile::Procedure all;
        std::vector<std::int64_t> by_process;
    };
    std::map<std::string, Sum> sums;
    std::map<std::string, std::set<int>> open;
    for (int process = 0; process < records.size(); ++process) {
        for (const auto& [job, summary] : records.processes[process].summaries) {
            for (const job::profile::Procedure& each : summary.procedures) {
                auto& [all, by_process] = sums[each.name];
                all = {each.name,
                       all.calls + each.calls,
                       all.timed_calls + each.timed_calls,
                       all.time + each.time,
                       std::max(all.longest, each.longest),
                       all.bytes + each.bytes};
                by_process.resize(records.size());
                by_process[process] += each.time;
            }
            if (!summary.finished)
                for (const job::profile::OpenCall& call : summary.open_calls)
                    open[call.procedure].insert(process);
        }
    }
    std::vector<const Sum*> costliest;
    costliest.reserve(sums.size());
    for (const auto& [name, sum] : sums) costliest.push_back(&sum);
    std::stable_sort(costliest.begin(), costliest.end(),
                     [](const Sum* one, const Sum* other) { return one->all.time > other->all.time; });

    Value& calls = document["calls"] = Json::arrayValue;
    for (const Sum* sum : costliest) {
        const auto [least, most] = std::minmax_element(sum->by_process.begin(), sum->by_process.end());
        Value& call = calls.append({});
        call["name"] = printable(sum->all.name);
        call["calls"] = sum->all.calls;
        call["timed_calls"] = sum->all.timed_calls;
        call["seconds"] = seconds(sum->all.time);
        call["longest_seconds"] = seconds(sum->all.longest);
        call["bytes"] = sum->all.bytes;
        call["least_seconds"] = seconds(*least);
        call["most_seconds"] = seconds(*most);
        call["most_rank"] = static_cast<int>(most - sum->by_process.begin());
        if (calls.size() <= std::max(fewest_calls_by_rank, most_figures_by_rank / records.size()))
            call["seconds_by_rank"] = list(sum->by_process, seconds);
    }
    document["open_calls"] = Json::objectValue;
    for (const auto& [name, processes] : open) document["open_calls"][printable(name)] = list(processes);
}

void describe_traffic(const Analysis& analysis, Value& document) {
    document["blocks"] = list(analysis.blocks.firsts);
    for (std::size_t kind = 0; kind < Analysis::traffic_kinds; ++kind) {
        Value& traffic = document["traffic"][traffic_names[kind]];
        traffic["bytes"] = rows(analysis.bytes[kind], count);
        traffic["messages"] = rows(analysis.messages[kind], count);
        traffic["sizes"] = list(analysis.sizes[kind]);
    }
    document["bytes_with_other_jobs"] = analysis.bytes_with_other_jobs;
}

void describe_waits(const Analysis& analysis, Value& document) {
    document["waits"]["point_to_point"] = rows(analysis.point_to_point_waits, seconds);
    document["waits"]["collective"] = rows(analysis.collective_waits, seconds);
    document["late_arrivers"] = list(analysis.late_arrivers, [](const LateArriver& late) {
        Value entry;
        entry["communicators"] = list(late.communicators, printable);
        entry["members"] = late.members;
        entry["calls"] = late.calls;
        entry["seconds"] = seconds(late.waited);
        entry["rank"] = late.process;
        entry["seconds_for_rank"] = seconds(late.waited_for_it);
        return entry;
    });
    document["slow_ranks"] = list(analysis.slow_ranks, [&](const SlowRank& slow) {
        Value entry;
        entry["rank"] = slow.process;
        entry["outside_seconds"] = seconds(analysis.times[slow.process].outside);
        entry["typical_seconds"] = seconds(slow.typical_outside);
        return entry;
    });
}

void describe_counters(const Records& records, Value& document) {
    Counters totals;
    for (const Process& process : records.processes)
        for (const auto& [job, summary] : process.summaries)
            for (std::size_t i = 0; i < std::min(summary.counters.size(), counter_table.size()); ++i)
                totals.values[i] += summary.counters[i];
    for (std::size_t i = 0; i < counter_table.size(); ++i) {
        Value& counter = document["counters"][std::string(counter_table[i].name)];
        counter["value"] = totals.values[i];
        counter["meaning"] = std::string(counter_table[i].help);
    }
}

void describe_notices(const Records& records, Value& document) {
    Value& notices = document["notices"] = Json::arrayValue;
    std::map<std::string, Json::ArrayIndex> places;
    for (const auto& [notice, process, moment] : records.notices) {
        const auto [place, is_new] = places.try_emplace(notice.text, notices.size());
        Value& entry = notices[place->second];
        if (is_new) {
            entry["id"] = job::notice_name(notice.id);
            entry["text"] = notice.text;
            entry["advice"] = std::string(notice_table[static_cast<std::size_t>(notice.id)].advice);
            entry["seconds"] = seconds(moment - records.start);
            entry["ranks"] = Json::arrayValue;
        }
        if (process) entry["ranks"].append(*process);
    }
    document["notices_left_out"] = records.notices_left_out;
}

void describe_findings(const Records& records, Value& document) {
    document["findings"] = list(records.findings, [](const Findings::Entry& each) {
        const job::Finding& finding = each.finding;
        Value entry;
        entry["id"] = finding.name();
        entry["severity"] = finding.row().severity == job::Severity::error ? "error" : "warning";
        entry["text"] = printable(finding.what);
        entry["calls"] = list(finding.parties, job::describe_party);
        entry["fix"] = std::string(finding.row().fix);
        entry["ranks"] = list(each.ranks);
        return entry;
    });
}

void describe_call_sites(const Records& records, Value& document) {
    constexpr std::size_t most_sites = 200;
    struct Sum {
        std::pair<std::string_view, std::string_view> call;  // The procedure and the place.
        std::int64_t time = 0;
        std::set<int> processes;
    };
    std::map<std::pair<std::string_view, std::string_view>, Sum> sums;
    for (int process = 0; process < records.size(); ++process)
        for (const auto& [job, summary] : records.processes[process].summaries)
            for (const job::profile::Procedure& procedure : summary.procedures)
                for (const job::profile::CallSite& site : procedure.sites) {
                    Sum& sum = sums[{procedure.name, site.place}];
                    sum.call = {procedure.name, site.place};
                    sum.time += site.time;
                    sum.processes.insert(process);
                }
    std::vector<const Sum*> costliest;
    costliest.reserve(sums.size());
    for (const auto& [key, sum] : sums) costliest.push_back(&sum);
    std::ranges::stable_sort(costliest, std::greater(), &Sum::time);
    costliest.resize(std::min(costliest.size(), most_sites));
    document["call_sites"] = list(costliest, [](const Sum* sum) {
        Value entry;
        entry["name"] = printable(sum->call.first);
        entry["place"] = printable(sum->call.second);
        entry["seconds"] = seconds(sum->time);
        entry["ranks"] = count(sum->processes.size());
        return entry;
    });
}

}  // namespace

std::string document_of(const Records& records) {
    const Analysis analysis(records);
    Value document;
    describe_job(records, document);
    document["ranks"] = ranks_of(records, analysis);
    describe_calls(records, document);
    describe_call_sites(records, document);
    describe_findings(records, document);
    describe_traffic(analysis, document);
    describe_waits(analysis, document);
    describe_counters(records, document);
    describe_notices(records, document);

    Json::StreamWriterBuilder writer;
    writer["indentation"] = "";
    writer["precision"] = 5;
    return Json::writeString(writer, document);
}

}  // namespace hawser::launcher::report
