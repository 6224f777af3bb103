// `hawser ps` and `hawser top`: what the user's running jobs are doing.
#include <fmt/format.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <thread>

#include "base/text.hpp"
#include "cli/chosen_job.hpp"
#include "cli/commands.hpp"
#include "cli/json.hpp"
#include "cli/output.hpp"
#include "cli/ps_json.hpp"
#include "launcher/diagnosis/overview.hpp"
#include "launcher/diagnosis/wording.hpp"

namespace hawser::cli {
namespace {

using launcher::JobView;
using launcher::RunningJob;
using Jobs = std::vector<RunningJob>;

constexpr auto time_for_rates = std::chrono::milliseconds(400);

const JobView* earlier_view(const Jobs& earlier, const RunningJob& job) {
    for (const RunningJob& each : earlier)
        if (each.launcher == job.launcher && each.view) return &*each.view;
    return nullptr;
}

bool has_rails(const RunningJob& job) {
    return job.view && std::any_of(job.view->ranks.begin(), job.view->ranks.end(),
                                   [](const launcher::RankView& rank) { return !rank.status.rails.empty(); });
}

std::string describe(const Jobs& jobs, const Jobs& earlier) {
    std::vector<std::string> parts;
    for (const RunningJob& job : jobs)
        parts.push_back(
            !job.view ? fmt::format("Job {}: its mpirun does not answer. It may be stopped.\n", job.launcher)
                      : fmt::format("Job {}: {} ({} rank{}, running for {})\n{}", job.launcher,
                                    printable(joined(job.view->command, " ")), job.view->running,
                                    job.view->running == 1 ? "" : "s",
                                    launcher::describe_time(job.view->milliseconds),
                                    launcher::describe_overview(*job.view, earlier_view(earlier, job))));
    return parts.empty() ? "No job of yours is running under an mpirun on this host.\n" : joined(parts, "\n");
}

void print_as_json(const Jobs& jobs, const Jobs& earlier) {
    Json::Value document;
    Json::Value& list = document["jobs"] = Json::arrayValue;
    for (const RunningJob& job : jobs) list.append(job_as_json(job, earlier_view(earlier, job)));
    print_json(document);
}

// As many of the lines as the terminal shows at once.
std::string fitted(std::string_view text) {
    winsize size{};
    if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) != 0 || size.ws_row < 3 || size.ws_col == 0)
        return std::string(text);
    std::size_t end = 0;
    for (std::size_t rows = 0; end < text.size();) {
        const std::size_t next = text.find('\n', end) + 1;
        rows += (std::max<std::size_t>(next - end, 2) - 2) / size.ws_col + 1;
        if (rows + 2 > size.ws_row)
            return fmt::format("{}`hawser ps` shows the rest.\n", text.substr(0, end));
        end = next;
    }
    return std::string(text);
}

// A rate takes two looks, so the first of them is left in `earlier`.
Result<Jobs> first_look(pid_t only, Jobs& earlier) {
    Result<Jobs> jobs = look_at_chosen_jobs(only);
    if (!jobs || std::none_of(jobs->begin(), jobs->end(), has_rails)) return jobs;
    earlier = std::move(*jobs);
    std::this_thread::sleep_for(time_for_rates);
    return launcher::look_at_jobs(only);
}

// `ps` is `top` as that is away from a terminal, and without the options that repeat.
Result<int> show_jobs(const Arguments& arguments, bool may_redraw) {
    const Result<pid_t> only = chosen_job(arguments);
    if (!only) return only.error();
    const bool json = arguments.has("--json");
    const bool redraws = may_redraw && !json && isatty(STDOUT_FILENO) != 0;
    const auto delay = arguments.number("--delay", 1, 1, 3600);
    if (!delay) return delay.error();
    const auto count = arguments.number("--iterations", redraws ? INT64_MAX : 1, 1, INT64_MAX);
    if (!count) return count.error();
    Jobs earlier;
    Result<Jobs> jobs = first_look(*only, earlier);
    for (std::int64_t shown = 1; jobs; ++shown) {
        if (json)
            print_as_json(*jobs, earlier);
        else if (redraws)
            print("\x1b[H\x1b[2J" + fitted(describe(*jobs, earlier)));
        else
            print((shown == 1 ? "" : "\n") + describe(*jobs, earlier));
        if (std::fflush(stdout) != 0 || shown == *count || (*only != 0 && jobs->empty())) return 0;
        earlier = std::move(*jobs);
        std::this_thread::sleep_for(std::chrono::seconds(*delay));
        jobs = launcher::look_at_jobs(*only);
    }
    return jobs.error();
}

constexpr std::array ps_options{json_option};
constexpr std::array top_options{
    Option{"-d, --delay", "SECONDS", "Time between looks (default 1)"},
    Option{"-n, --iterations", "N", "Stop after N looks (default: never on a terminal, or else 1)"},
    json_option};

}  // namespace

const Command ps_command{.name = "ps",
                         .operands = "[JOB]",
                         .summary = "Show what the ranks and rails of your running jobs are doing",
                         .details = "Run it on the host of their mpirun. JOB is an mpirun's process id.",
                         .options = ps_options,
                         .most_operands = 1,
                         .run = [](const Arguments& arguments) { return show_jobs(arguments, false); }};

const Command top_command{.name = "top",
                          .operands = "[JOB]",
                          .summary = "Show the same as ps, and keep it up to date",
                          .details = "Ctrl-C ends it, as does the end of JOB.",
                          .options = top_options,
                          .most_operands = 1,
                          .run = [](const Arguments& arguments) { return show_jobs(arguments, true); }};

}  // namespace hawser::cli
