#include "launcher/agent/cut_off_ranks.hpp"

#include <fmt/format.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <set>

#include "base/shortage.hpp"
#include "base/text.hpp"
#include "job/foreign/ancestors.hpp"
#include "job/local_socket.hpp"
#include "job/lost_variables.hpp"
#include "launcher/agent/executable.hpp"
#include "launcher/environment.hpp"

namespace hawser::launcher {
namespace {

// No MPI starts and ends between two of the first surveys. Later ones are further apart, since the job is
// then most likely no MPI job at all, and together they take a small share of one core.
constexpr Duration shortest_survey_gap = std::chrono::milliseconds(2);
constexpr Duration longest_survey_gap = std::chrono::milliseconds(50);
constexpr int age_per_gap = 500;
constexpr int gap_per_cost = 10;
constexpr std::size_t ranks_per_survey = 4;

// A survey cannot see what a daemon starts, and may miss a program that ends at once. So a rank that never
// joined is also judged by its command. This returns the wrapper in it that may have hidden an MPI program.
std::optional<std::string> hiding_wrapper(const Program& program) {
    static const std::set<std::string_view> wrappers{"env",  "sudo", "su",         "runuser",
                                                     "doas", "ssh",  "systemd-run"};
    static const std::set<std::string_view> launchers{"mpirun", "mpiexec", "srun"};
    const std::string line = joined(program.arguments, " ");  // The words of `sh -c` count too.
    std::optional<std::string> wrapper;
    std::string_view container_client;
    for (const std::string_view word : split(line, ' ')) {
        const std::string_view name = word.substr(word.rfind('/') + 1);
        if (launchers.contains(name.substr(0, name.find('.')))) break;  // It has a job of its own.
        // The program is inside the image, where it cannot be examined.
        if (name == "docker" || name == "nerdctl") container_client = name;
        if (!container_client.empty() && (word == "run" || word == "exec"))
            return std::string(container_client);
        Program found;
        if (wrapper && !find_program({{std::string(word)}, program.environment, program.directory}, found) &&
            Executable(found.path()).needs_mpi())
            return wrapper;
        if (!wrapper && wrappers.contains(name)) wrapper = name;
    }
    return std::nullopt;
}

Duration own_cpu_time() {
    timespec time{};
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec);
}

}  // namespace

void CutOffRanks::listen() {
    if (listener_) return;
    started_ = SteadyClock::now();
    survey_due_ = started_ + shortest_survey_gap;
    listener_ = job::listen_at(job::AbstractAddress(job::lost_variables_socket(getpid())));
}

void CutOffRanks::note_start(pid_t process, const Rank& rank) { ranks_.emplace(process, Watched{rank}); }

void CutOffRanks::note_exit(pid_t process, bool succeeded) {
    const auto ended = ranks_.extract(process);
    if (!ended || !succeeded) return;
    const auto& [rank, suspicion, rounds] = ended.mapped();
    if (suspicion && rank.server->rounds_of(rank.rank) == rounds) report(rank, *suspicion);
    if (reported_ || !may_escape(rank) || rank.server->rounds_of(rank.rank) != 0) return;
    if (const auto wrapper = hiding_wrapper(*rank.program)) {
        const Notice notice{NoticeId::never_joined,
                            fmt::format("ranks behind '{}' ended without joining the job. If they used MPI, "
                                        "each ran as a job of one.",
                                        *wrapper)};
        coordinator_.send(RankEvent{rank.launch->first + rank.rank, job::Notify{notice}});
    }
}

// A spawned rank that does not join is an error anyway, and a job of one is the same on any MPI.
bool CutOffRanks::may_escape(const Rank& rank) {
    return rank.launch->redirect && rank.launch->size() > 1 && !rank.launch->spawned() &&
           !rank.server->is_held(rank.rank);
}

void CutOffRanks::watch(Poller& poller) {
    if (listener_) poller.watch(listener_.get(), POLLIN, [this] { answer_caller(); });
    if (!reported_ && std::any_of(ranks_.begin(), ranks_.end(),
                                  [](const auto& each) { return may_escape(each.second.rank); }))
        poller.at(survey_due_, [this] { survey_some(); });
}

// A process whose parent has died has fallen to the agent, but is still in its rank's process group.
const CutOffRanks::Watched* CutOffRanks::owner_of(pid_t process) const {
    for (; process > 1 && process != getpid(); process = static_cast<pid_t>(job::foreign::parent_of(process)))
        for (const pid_t leader : {process, getpgid(process)})
            if (const auto found = ranks_.find(leader); found != ranks_.end()) return &found->second;
    return nullptr;
}

// The variables hold the job's secret, so they go only to a rank's own descendant with the rank's own user.
void CutOffRanks::answer_caller() {
    Descriptor connection(accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC));
    if (!connection && !worth_retrying() && errno != ECONNABORTED) listener_ = {};
    const ucred peer = job::peer_of(connection.get());
    if (peer.pid == 0) return;
    job::LostVariables answer;
    if (const Watched* owner = owner_of(peer.pid); owner && !owner->rank.server->is_held(owner->rank.rank)) {
        const Rank& rank = owner->rank;
        if (peer.uid == geteuid()) {
            for (const std::string& entry : rank.program->environment)
                if (entry.starts_with("HAWSER_")) answer.entries.push_back(entry);
            set_variable(answer.entries, job::rank_variable, std::to_string(rank.rank));
        } else if (rank.launch->size() > 1) {
            return;  // The caller says why it cannot start.
        }
    }
    job::Channel<job::LostVariables, job::LostVariables>(std::move(connection), 0).send(answer);
}

void CutOffRanks::survey_some() {
    const Duration before = own_cpu_time();
    auto next = ranks_.upper_bound(last_surveyed_);
    for (std::size_t passed = 0, surveyed = 0; passed < ranks_.size() && surveyed < ranks_per_survey;
         ++passed) {
        if (next == ranks_.end()) next = ranks_.begin();
        auto& [process, watched] = *next++;
        if (!may_escape(watched.rank)) continue;
        ++surveyed;
        last_surveyed_ = process;
        const auto escape = survey_.find_escape(process, *watched.rank.program);
        if (escape && escape->certain) return report(watched.rank, escape->what);
        if (!escape) continue;
        watched.suspicion = escape->what;
        watched.rounds_at_suspicion = watched.rank.server->rounds_of(watched.rank.rank);
    }
    const auto now = SteadyClock::now();
    survey_due_ = now + std::max(std::clamp<Duration>((now - started_) / age_per_gap, shortest_survey_gap,
                                                      longest_survey_gap),
                                 gap_per_cost * (own_cpu_time() - before));
}

void CutOffRanks::report(const Rank& rank, std::string_view what) {
    if (std::exchange(reported_, true)) return;
    coordinator_.send(
        Failure{1, fmt::format("a wrapper has cut rank {} off from the job: {}", rank.rank, what)});
}

}  // namespace hawser::launcher
