// The simulator's command line. docs/simulator.md describes it.
#include <fmt/format.h>
#include <malloc.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>

#include "base/text.hpp"
#include "cases.hpp"
#include "check.hpp"
#include "model/command.hpp"
#include "seeded_run.hpp"
#include "start_up.hpp"

namespace hawser::simulator {
namespace {

constexpr const char* usage =
    "usage: simulate --seeds FIRST[:END] [--ranks COUNT] [--trace]\n"
    "       simulate --case NAME [--trace]\n"
    "       simulate --list\n"
    "       simulate --start-up RANKS RANKS-PER-HOST\n"
    "       simulate --model|--engines COLLECTIVE RANKS BYTES [SETTING]\n";
constexpr int most_ranks = 1 << 14;

struct Options {
    std::int64_t first_seed = 0;
    std::int64_t end_seed = 0;
    int ranks = 0;
    const Case* chosen = nullptr;
    bool trace = false;
    bool list = false;
};

bool parse_value(std::string_view option, std::string_view value, Options& options) {
    if (option == "--case") {
        for (const Case& each : cases())
            if (each.name == value) options.chosen = &each;
        return options.chosen != nullptr;
    }
    if (option == "--ranks") {
        const std::int64_t ranks = parse_integer(value).value_or(0);
        options.ranks = static_cast<int>(ranks);
        return ranks >= 2 && ranks <= most_ranks;
    }
    const std::size_t colon = value.find(':');
    options.first_seed = parse_integer(value.substr(0, colon)).value_or(-1);
    if (option != "--seeds" || options.first_seed < 0 || options.first_seed == INT64_MAX) return false;
    options.end_seed = colon == std::string_view::npos ? options.first_seed + 1
                                                       : parse_integer(value.substr(colon + 1)).value_or(0);
    return options.first_seed < options.end_seed;
}

Result<Options> parse(std::span<char*> words) {
    Options options;
    for (std::size_t index = 1; index < words.size(); ++index) {
        const std::string_view option = words[index];
        if (option == "--trace" || option == "--list") {
            (option == "--trace" ? options.trace : options.list) = true;
            continue;
        }
        const std::string_view value = ++index < words.size() ? words[index] : "";
        if (!parse_value(option, value, options))
            return Error{Fault::invalid, fmt::format("cannot use '{} {}'", option, value)};
    }
    if (options.list + (options.chosen != nullptr) + (options.end_seed != 0) != 1)
        return Error{Fault::invalid, "give one of --seeds, --case and --list"};
    return options;
}

// What to say if the present run fails. It is global for the sake of the signal handler.
std::string failure_advice;

void report_crash(int signal) {
    std::fflush(stdout);  // Not safe in a handler, but the end of the trace is what is wanted most.
    if (write(STDERR_FILENO, failure_advice.data(), failure_advice.size()) < 0) _exit(1);
    std::signal(signal, SIG_DFL);
    std::raise(signal);
}

bool passes(FunctionRef<void()> run) {
    std::string problem;
    try {
        run();
        return true;
    } catch (const Violation& violation) {
        problem = violation.what();
    } catch (const Aborted& aborted) {
        problem = "a rank ended the job: " + aborted.reason;
    }
    std::fflush(stdout);
    fmt::print(stderr, "{}\n{}", problem, failure_advice);
    return false;
}

bool run_seeds(const Options& options, const char* program) {
    const std::string ranks = options.ranks == 0 ? "" : fmt::format(" --ranks {}", options.ranks);
    Tally tally;
    std::uint64_t hash = 0;
    for (std::int64_t seed = options.first_seed; seed < options.end_seed; ++seed) {
        failure_advice =
            fmt::format("seed {0} failed. To replay it: {1} --seeds {0}{2} --trace\n", seed, program, ranks);
        Timeline timeline(options.trace);
        if (!passes([&] { run_seed(seed, options.ranks, timeline, tally); })) return false;
        hash = scrambled(hash + timeline.hash());
    }
    fmt::print("seeds_passed {}\ntrace_hash {:016x}\n", options.end_seed - options.first_seed, hash);
    for (const auto& [name, count] : tally) fmt::print("{} {}\n", name, count);
    return true;
}

bool run_case(const Options& options, const char* program) {
    failure_advice = fmt::format("To replay it: {} --case {} --trace\n", program, options.chosen->name);
    Timeline timeline(options.trace);
    return passes([&] { options.chosen->run(timeline); });
}

int refuse(const Error& error) {
    fmt::print(stderr, "simulate: {}\n{}", error.message, usage);
    return 2;
}

int run(std::span<char*> words) {
    if (const bool start_up = words.size() > 1 && std::string_view(words[1]) == "--start-up";
        start_up || asks_for_timing(words)) {
        Result<> timed;
        if (!passes([&] { timed = start_up ? print_start_up(words.subspan(2)) : print_timing(words); }))
            return 1;
        return timed ? 0 : refuse(timed.error());
    }
    const Result<Options> options = parse(words);
    if (!options) return refuse(options.error());
    if (options->list) {
        for (const Case& each : cases()) fmt::print("{}\n", each.name);
        return 0;
    }
    // Otherwise half of the time goes to getting each seed's buffers from the kernel.
    mallopt(M_MMAP_THRESHOLD, 16 << 20);
    mallopt(M_TRIM_THRESHOLD, 256 << 20);
    for (const int signal : {SIGSEGV, SIGBUS, SIGABRT, SIGFPE, SIGTERM, SIGINT})
        std::signal(signal, report_crash);
    return (options->chosen ? run_case : run_seeds)(*options, words[0]) ? 0 : 1;
}

}  // namespace
}  // namespace hawser::simulator

int main(int count, char** words) { return hawser::simulator::run({words, static_cast<std::size_t>(count)}); }
