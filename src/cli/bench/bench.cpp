// `hawser bench`: how fast this machine or cluster carries messages.
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cmath>
#include <fstream>
#include <set>
#include <utility>

#include "base/text.hpp"
#include "cli/bench/measurements.hpp"
#include "cli/bench/plot.hpp"
#include "cli/commands.hpp"
#include "cli/job_options.hpp"
#include "cli/json.hpp"
#include "cli/output.hpp"
#include "job/cores.hpp"
#include "launcher/coordinator/mapping.hpp"

namespace hawser::cli {
namespace bench {
namespace {

double microseconds(std::int64_t /*bytes*/, double seconds) { return seconds * 1e6; }

struct Benchmark {
    std::string_view name;
    std::string_view title;
    std::string_view unit;
    std::string_view series;
    double (*figure)(std::int64_t bytes, double seconds);
    bool of_pair() const { return series == name; }
};

constexpr std::array benchmarks{
    Benchmark{"latency", "Latency", "us", "latency", microseconds},
    Benchmark{"bandwidth", "Bandwidth", "MB/s", "bandwidth",
              [](std::int64_t bytes, double seconds) { return static_cast<double>(bytes) / seconds / 1e6; }},
    Benchmark{"rate", "Message rate", "million/s", "rate",
              [](std::int64_t, double seconds) { return 1e-6 / seconds; }},
    Benchmark{"collectives", "Collectives", "us", "barrier,bcast,allreduce,allgather,alltoall", microseconds},
};

std::vector<Curve> curves_of(const Benchmark& benchmark, const Measurements& measured) {
    std::vector<Curve> curves;
    for (const std::string_view name : split(benchmark.series, ',')) {
        const auto series = measured.seconds.find(std::string(name));
        if (series == measured.seconds.end()) continue;
        Curve& curve = curves.emplace_back(Curve{series->first, {}});
        for (const auto& [bytes, seconds] : series->second)
            curve.values[bytes] = benchmark.figure(bytes, seconds);
    }
    return curves;
}

std::string describe_parties(const Measurements& measured, bool of_pair) {
    const auto& [own, other] = measured.hosts;
    if (!of_pair) return fmt::format("{} ranks on {}", measured.ranks, own == other ? own : "several hosts");
    if (own == other) return fmt::format("ranks 0 and {} on {}", measured.partner, own);
    return fmt::format("rank 0 on {} and rank {} on {}", own, measured.partner, other);
}

// Three figures, or all that come before the point.
std::string rounded(double value) {
    return fmt::format("{:.{}f}", value,
                       std::clamp(2 - static_cast<int>(std::floor(std::log10(value))), 0, 6));
}

std::string table_of(const Measurements& measured, bool of_pair) {
    std::vector<std::string> headings{">Size"};
    std::vector<Curve> columns;
    std::set<std::int64_t> sizes;
    for (const Benchmark& benchmark : benchmarks) {
        if (benchmark.of_pair() != of_pair) continue;
        for (Curve& curve : curves_of(benchmark, measured)) {
            headings.push_back(
                fmt::format(">{} ({})", of_pair ? benchmark.title : curve.name, benchmark.unit));
            for (const auto& [bytes, value] : curve.values) sizes.insert(bytes);
            columns.push_back(std::move(curve));
        }
    }
    if (columns.empty()) return {};
    Table table(std::move(headings));
    for (const std::int64_t bytes : sizes) {
        std::vector<std::string> cells{describe_size(bytes)};
        for (const Curve& column : columns)
            cells.push_back(column.values.contains(bytes) ? rounded(column.values.at(bytes)) : "");
        table.add(std::move(cells));
    }
    return fmt::format("{} {}\n{}", of_pair ? "Between" : "Among",
                       printable(describe_parties(measured, of_pair)), table.text(2));
}

void print_as_text(const Measurements& measured) {
    std::vector<std::string> tables{table_of(measured, true), table_of(measured, false)};
    std::erase(tables, "");
    print(joined(tables, "\n"));
}

void print_as_json(const Measurements& measured) {
    Json::Value document;
    document["version"] = HAWSER_VERSION;
    document["ranks"] = measured.ranks;
    for (std::size_t end = 0; end < measured.hosts.size(); ++end) {
        Json::Value& entry = document["pair"].append({});
        entry["rank"] = end == 0 ? 0 : measured.partner;
        entry["host"] = json_text(measured.hosts[end]);
    }
    for (const Benchmark& benchmark : benchmarks)
        for (const Curve& curve : curves_of(benchmark, measured))
            for (const auto& [bytes, value] : curve.values) {
                Json::Value& entry = document["results"].append({});
                entry["name"] = json_text(curve.name);
                entry["bytes"] = Json::Int64{bytes};
                entry["value"] = value;
                entry["unit"] = json_text(benchmark.unit);
            }
    print_json(document);
}

Result<> write_plots(const Measurements& measured, const std::string& folder) {
    for (const Benchmark& benchmark : benchmarks) {
        const bool is_time = benchmark.figure == microseconds;
        const Plot plot{
            std::string(benchmark.title),
            fmt::format("Hawser " HAWSER_VERSION ", {}. {} is better.",
                        describe_parties(measured, benchmark.of_pair()), is_time ? "Lower" : "Higher"),
            is_time ? "microseconds" : std::string(benchmark.unit), is_time, curves_of(benchmark, measured)};
        if (plot.curves.empty()) continue;
        const std::string path = fmt::format("{}/{}.svg", folder, benchmark.name);
        if (!(std::ofstream(path) << svg_of(plot) << std::flush)) return system_error("cannot write " + path);
    }
    return {};
}

// Before the measuring, which takes a while.
Result<> prepare_folder(const std::string& folder) {
    if ((mkdir(folder.c_str(), 0777) != 0 && errno != EEXIST) || access((folder + "/.").c_str(), W_OK) != 0)
        return usage_error(system_error(fmt::format("cannot write plots in '{}'", folder)).message);
    return {};
}

Result<std::int64_t> largest_size(const Arguments& arguments) {
    const std::string text = arguments.value("--max-size").value_or("4M");
    const std::string size = lower_case(text);
    const int shift = size.ends_with('k') ? 10 : size.ends_with('m') ? 20 : 0;
    const auto number = parse_integer(std::string_view(size).substr(0, size.size() - (shift != 0)));
    if (number && *number >= 1 && *number <= (64 << 20) >> shift) return *number << shift;
    return usage_error(fmt::format("--max-size needs a size from 1 to 64M, not '{}'", text));
}

Result<std::vector<std::string>> program_arguments(const Arguments& arguments) {
    const auto milliseconds = arguments.number("--time", 100, 1, 60'000);
    if (!milliseconds) return milliseconds.error();
    const auto largest = largest_size(arguments);
    if (!largest) return largest.error();
    const std::string memory = arguments.value("--memory").value_or("host");
    if (memory != "host" && memory != "device" && memory != "managed" && memory != "pinned")
        return usage_error(fmt::format("--memory needs host, device, managed or pinned, not '{}'", memory));
    std::vector<std::string> words{std::to_string(*milliseconds), std::to_string(*largest), memory};
    std::vector<std::string_view> known(benchmarks.size());
    std::transform(benchmarks.begin(), benchmarks.end(), known.begin(), [](auto& each) { return each.name; });
    for (const std::string& name : arguments.operands) {
        if (std::count(known.begin(), known.end(), name) == 0)
            return usage_error(fmt::format("there is no benchmark '{}'; {}", name,
                                           suggestion(name, known, "see hawser bench --help")));
        words.push_back(name);
    }
    if (arguments.operands.empty()) words.insert(words.end(), known.begin(), known.end());
    return words;
}

// It takes two to measure anything.
Result<std::vector<std::string>> job_options(const Arguments& arguments) {
    const auto command_line = mpirun_command_line(arguments);
    if (!command_line) return command_line.error();
    const auto listed = launcher::listed_hosts(*command_line);
    if (!listed) return listed.error();
    const auto mapping = launcher::map_ranks(*command_line);
    if (!mapping) return mapping.error();
    std::vector<std::string> words = mpirun_words(arguments);
    if (mapping->ranks.size() >= 2) return words;
    if (arguments.has("-n") || arguments.has("-ppn"))
        return usage_error("the benchmarks need at least 2 ranks");
    words.insert(words.end(), {"-n", std::to_string(listed->empty() ? std::max(2, job::usable_cores()) : 2)});
    return words;
}

Result<int> run(const Arguments& arguments) {
    const auto words = program_arguments(arguments);
    if (!words) return words.error();
    const auto options = job_options(arguments);
    if (!options) return options.error();
    const auto folder = arguments.value("--plots");
    if (const auto ready = folder ? prepare_folder(*folder) : Result<>(); !ready) return ready.error();
    const auto measured = measure(*options, *words);
    if (!measured) return measured.error();
    arguments.has("--json") ? print_as_json(*measured) : print_as_text(*measured);
    if (const auto written = folder ? write_plots(*measured, *folder) : Result<>(); !written)
        return written.error();
    return 0;
}

constexpr std::array options{
    ranks_option,
    per_host_option,
    host_option,
    host_file_option,
    launch_agent_option,
    launch_timeout_option,
    set_option,
    Option{"--max-size", "BYTES", "The largest message, up to 64M (default 4M)"},
    Option{"--memory", "KIND", "Where the buffers are: host (default), or CUDA's device, managed or pinned"},
    Option{"--time", "MILLISECONDS", "Time spent on each figure (default 100)"},
    Option{"--plots", "DIRECTORY", "Write an SVG plot of each benchmark there"},
    json_option,
};

}  // namespace
}  // namespace bench

const Command bench_command{
    .name = "bench",
    .operands = "[BENCHMARK...]",
    .summary = "Measure latency, bandwidth, message rate and collectives",
    .details = "A BENCHMARK is latency, bandwidth, rate or collectives. By default, all are run.",
    .options = bench::options,
    .most_operands = SIZE_MAX,
    .run = bench::run};

}  // namespace hawser::cli
