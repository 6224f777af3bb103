#include "launcher/report/trace.hpp"

#include <fmt/format.h>
#include <json/writer.h>

#include <algorithm>
#include <iterator>
#include <set>
#include <utility>

#include "base/text.hpp"
#include "job/report.hpp"

namespace hawser::launcher::report {
namespace {

using job::profile::Event;

constexpr int trace_version = 1;

struct SpoolHeader {
    int process;
    std::uint32_t bytes;
};

std::string quoted(const std::string& printable_text) {
    return Json::valueToQuotedString(printable_text.c_str());
}

std::string microseconds(std::int64_t nanoseconds) {
    return fmt::format("{}.{:03}", nanoseconds / 1000, nanoseconds % 1000);
}

// Chrome's trace events. There may be millions, so only their strings go through the JSON library.
class EventWriter {
public:
    EventWriter(OutputFile& file, const Records& records, const HostClocks& clocks)
        : file_(file), records_(records), clocks_(clocks), next_thread_id_(records.size() + 2) {}

    void name_processes() {
        for (int process = 0; process < records_.size(); ++process) {
            const std::string& host = records_.hosts[records_.processes[process].node];
            name_process(process, fmt::format("{} ({})", records_.describe(process), host));
            track(process, 0);
        }
        name_process(records_.size(), "mpirun");
    }

    void write(int process, const job::profile::Events& batch) {
        std::vector<std::string> texts;
        texts.reserve(batch.texts.size());
        for (const std::string& text : batch.texts) texts.push_back(quoted(printable(text)));
        for (const Event& event : batch.events) {
            if (event.procedure >= texts.size()) continue;
            const std::string& procedure = texts[event.procedure];
            if (event.polls != 0) {
                slice(process, event, R"("polling")",
                      fmt::format(R"("call":{},"polls":{})", procedure, event.polls));
                continue;
            }
            std::string arguments = peer_and_tag(event);
            if (event.bytes >= 0) arguments += fmt::format(R"("bytes":{},)", event.bytes);
            if (event.requests > 1) arguments += fmt::format(R"("requests":{},)", event.requests);
            if (event.communicator < texts.size())
                arguments += fmt::format(R"("communicator":{},)", texts[event.communicator]);
            if (!arguments.empty()) arguments.pop_back();
            slice(process, event, procedure, arguments);
        }
    }

    void write_endings(int process) {
        const Process& record = records_.processes[process];
        for (const auto& [job, summary] : record.summaries) {
            for (auto call = summary.open_calls.rbegin(); call != summary.open_calls.rend(); ++call)
                slice(process,
                      {.start = call->start,
                       .end = summary.end,
                       .thread = call->thread,
                       .peer = {},
                       .nested = true},
                      quoted(printable(call->procedure)), R"("unfinished":true)");
            if (summary.untraced != 0)
                instant(process, clocks_.here(record.node, summary.traced_until), "trace_limit reached",
                        fmt::format("{} later events of this rank are left out", summary.untraced));
            if (!summary.finished)
                instant(process, clocks_.here(record.node, summary.end), "last heard from",
                        "the rank did not finish MPI, and what it did after this is missing");
        }
    }

    void instant(int process, std::int64_t moment, const std::string& name, const std::string& text) {
        put(fmt::format(R"({{"ph":"i","s":"t","cat":"notice","name":{0},"pid":{1},"tid":{1},"ts":{2},)"
                        R"("args":{{"text":{3}}}}})",
                        quoted(name), process + 1, microseconds(since_start(moment)), quoted(text)));
    }

private:
    struct Track {
        int id = 0;
        std::int64_t free_from = 0;
    };

    void put(const std::string& event) {
        file_.write(std::exchange(separator_, ",\n"));
        file_.write(event);
    }

    std::int64_t since_start(std::int64_t moment) const {
        return std::max<std::int64_t>(moment - records_.start, 0);
    }

    void name_process(int process, const std::string& name) {
        put(fmt::format(R"({{"ph":"M","name":"process_name","pid":{},"args":{{"name":{}}}}})", process + 1,
                        quoted(name)));
        put(fmt::format(R"({{"ph":"M","name":"process_sort_index","pid":{},"args":{{"sort_index":{}}}}})",
                        process + 1, process));
    }

    // Viewers take ids to be a kernel's: none is 0, no two are the same, and a main thread has its process's.
    Track& track(int process, std::uint32_t thread) {
        const auto [entry, is_new] = tracks_.try_emplace({process, thread});
        if (!is_new) return entry->second;
        entry->second.id = thread == 0 ? process + 1 : next_thread_id_++;
        put(fmt::format(
            R"({{"ph":"M","name":"thread_name","pid":{},"tid":{},"args":{{"name":"thread {}"}}}})",
            process + 1, entry->second.id, thread));
        return entry->second;
    }

    std::string peer_and_tag(const Event& event) const {
        std::string arguments;
        if (const auto peer = records_.process_of(event.peer))
            arguments = records_.processes[*peer].first == 0
                            ? fmt::format(R"("peer":{},)", *peer)
                            : fmt::format(R"("peer":{},)", quoted(records_.describe(*peer)));
        else if (event.peer.rank >= 0)
            arguments = fmt::format(R"("peer":"rank {} of another mpirun",)", event.peer.rank);
        if (event.tag >= 0) arguments += fmt::format(R"("tag":{},)", event.tag);
        return arguments;
    }

    // Viewers drop slices that overlap, as neighbours can by a hair once clocks are corrected.
    void slice(int process, const Event& event, std::string_view name, std::string_view arguments) {
        Track& on = track(process, event.thread);
        const int node = records_.processes[process].node;
        const std::int64_t start = std::max(since_start(clocks_.here(node, event.start)), on.free_from);
        const std::int64_t end = std::max(since_start(clocks_.here(node, event.end)), start);
        if (!event.nested) on.free_from = end;
        put(fmt::format(
            R"({{"ph":"X","cat":"mpi","name":{},"pid":{},"tid":{},"ts":{},"dur":{},"args":{{{}}}}})", name,
            process + 1, on.id, microseconds(start), microseconds(end - start), arguments));
    }

    OutputFile& file_;
    const Records& records_;
    const HostClocks& clocks_;
    std::map<std::pair<int, std::uint32_t>, Track> tracks_;
    int next_thread_id_;
    std::string_view separator_ = "\n";
};

Result<> replay(const OutputFile& spool, EventWriter& writer) {
    off_t offset = 0;
    const auto take = [&](void* to, std::size_t bytes) {
        const ssize_t got = pread(spool.descriptor(), to, bytes, offset);
        offset += got;
        return got;
    };
    std::string encoded;
    for (SpoolHeader header{};;) {
        const ssize_t got = take(&header, sizeof header);
        if (got == 0) return {};
        encoded.resize(got == sizeof header ? header.bytes : 0);
        if (encoded.empty() || take(encoded.data(), encoded.size()) != std::ssize(encoded))
            return system_error("--trace cannot read its temporary file");
        const auto part = job::decode<job::profile::Part>(encoded);
        if (const auto* batch = part ? std::get_if<job::profile::Events>(&*part) : nullptr)
            writer.write(header.process, *batch);
    }
}

std::vector<std::string> omissions(const Records& records, const HostClocks& clocks) {
    std::uint64_t untraced = 0;
    int unfinished = 0;
    std::set<std::string> unaligned;
    for (const Process& process : records.processes) {
        for (const auto& [job, summary] : process.summaries) untraced += summary.untraced;
        if (process.summaries.empty()) continue;
        unfinished += !process.finished();
        if (!clocks.uncertainty(process.node)) unaligned.insert(records.hosts[process.node]);
    }
    std::vector<std::string> lines;
    if (untraced != 0)
        lines.push_back(fmt::format(
            "the trace leaves out the last {} events; raise the `trace_limit` setting", untraced));
    if (unfinished != 0)
        lines.push_back(fmt::format("the trace may lack the last calls of {} that did not finish MPI",
                                    unfinished == 1 ? "a rank" : fmt::format("{} ranks", unfinished)));
    if (!unaligned.empty())
        lines.push_back(fmt::format("the trace has the times of {} by clocks that could not be aligned",
                                    job::describe_hosts({unaligned.begin(), unaligned.end()})));
    if (records.notices_left_out != 0)
        lines.push_back(fmt::format("the trace leaves out the last {} notices", records.notices_left_out));
    return lines;
}

}  // namespace

void Trace::add(int process, std::string_view encoded) {
    const SpoolHeader header{process, static_cast<std::uint32_t>(encoded.size())};
    spool_.write({reinterpret_cast<const char*>(&header), sizeof header});
    spool_.write(encoded);
}

Result<std::vector<std::string>> Trace::write(const Records& records, const HostClocks& clocks) {
    if (const auto spooled = spool_.finish(); !spooled) return spooled.error();
    file_.write(R"({"displayTimeUnit":"ns","traceEvents":[)");
    EventWriter writer(file_, records, clocks);
    writer.name_processes();
    if (const auto replayed = replay(spool_, writer); !replayed) return replayed.error();
    for (int process = 0; process < records.size(); ++process) writer.write_endings(process);
    for (const NoticeRecord& each : records.notices)
        writer.instant(each.process.value_or(records.size()), each.moment, job::notice_name(each.notice.id),
                       each.notice.text);
    if (!records.failure.text.empty())
        writer.instant(records.size(), records.end, "failure", records.failure.text);

    const std::vector<std::string> missing = omissions(records, clocks);
    Json::Value about;
    about["format"] = "hawser-trace";
    about["version"] = trace_version;
    about["command"] = records.jobs.at(0).command;
    about["missing"] = Json::arrayValue;
    for (const std::string& line : missing) about["missing"].append(line);
    std::int64_t uncertainty = 0;
    for (const Process& process : records.processes)
        uncertainty = std::max(uncertainty, clocks.uncertainty(process.node).value_or(0));
    about["clock_uncertainty_microseconds"] = (uncertainty + 999) / 1000;
    file_.write("\n],\"otherData\":" + Json::writeString(Json::StreamWriterBuilder(), about) + "}\n");
    if (const auto written = file_.finish(); !written) return written.error();
    return missing;
}

}  // namespace hawser::launcher::report
