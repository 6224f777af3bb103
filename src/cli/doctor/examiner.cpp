#include "cli/doctor/examiner.hpp"

#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cmath>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <utility>

#include "base/kernel_files.hpp"
#include "base/poller.hpp"
#include "base/prefix.hpp"
#include "base/resource_limits.hpp"
#include "base/text.hpp"
#include "cli/doctor/prober.hpp"
#include "cli/doctor/protocol.hpp"
#include "cli/output.hpp"
#include "job/cores.hpp"
#include "job/wire.hpp"
#include "launcher/environment.hpp"
#include "launcher/tree/identity.hpp"
#include "transport/shm/cross_memory.hpp"

namespace hawser::cli::doctor {
namespace {

// For a login that is cut off without a word, and so never ends.
constexpr unsigned longest_life_seconds = 3600;

// Ranks are no ancestors of each other, and nor is a child of its parent: the kernel judges both alike.
bool cross_memory_works() {
    host::Mailbox mailbox{};
    std::uint64_t token = 0;
    transport::shm::CrossMemory::offer(mailbox, token);
    std::signal(SIGCHLD, SIG_DFL);
    const pid_t child = fork();
    if (child == 0) _exit(transport::shm::CrossMemory(mailbox).works() ? 0 : 1);
    int status = 1;
    return child > 0 && waitpid(child, &status, 0) == child && status == 0;
}

std::uint64_t amount(rlim_t limit) { return limit == RLIM_INFINITY ? unlimited : limit; }

Survey survey_process() {
    Survey survey;
    survey.identity = launcher::host_identity();
    if (const auto prefix = own_prefix())
        for (const char* file : {"/bin/mpirun", "/lib/libhawser.so", "/lib/libmpi_abi.so.1"})
            if (std::string path = *prefix + file; access(path.c_str(), R_OK) != 0)
                survey.missing_files.push_back(std::move(path));
    rlimit limit{};
    getrlimit(RLIMIT_MEMLOCK, &limit);
    survey.locked_memory = amount(limit.rlim_cur);
    survey.locked_memory_ceiling = amount(limit.rlim_max);
    survey.may_exceed_locked_memory = may_lock_any_amount();
    getrlimit(RLIMIT_NOFILE, &limit);
    survey.descriptors = amount(limit.rlim_max);
    survey.online_cpus = static_cast<int>(sysconf(_SC_NPROCESSORS_ONLN));
    survey.allowed_cpus = static_cast<int>(job::allowed_cpus().size());
    survey.quota_percent = static_cast<int>(std::ceil(100 * job::cpu_quota().value_or(0)));
    survey.usable_cores = job::usable_cores();
    survey.cross_memory = cross_memory_works();
    const std::string scope = read_kernel_file("/proc/sys/kernel/yama/ptrace_scope");
    survey.ptrace_scope = static_cast<int>(parse_integer(trimmed(scope)).value_or(0));
    return survey;
}

void say(std::string_view message) {
    print(line_of(message));
    std::fflush(stdout);
}

Error nonsense() { return {Fault::invalid, "the launch agent must pass on its standard input, untouched"}; }

template <typename Message>
std::optional<Message> await(LineReader& input) {
    for (;;) {
        if (const auto line = input.next()) return job::decode<Message>(line->message);
        pollfd readable{STDIN_FILENO, POLLIN, 0};
        poll(&readable, 1, -1);
        if (!input.read(STDIN_FILENO)) return std::nullopt;
    }
}

void probe_and_serve(launcher::HostNetworks& networks, const Settings& settings, int own_number,
                     const PeerList& peer_list, LineReader& input) {
    Prober prober(networks, settings, own_number, peer_list);
    bool reported = false;
    for (bool wanted = true; wanted;) {
        networks.progress().attend();
        Poller poller;
        if (!reported && !prober.advance(poller)) {
            say(job::encode(prober.probes()));
            reported = true;
        }
        poller.watch(STDIN_FILENO, POLLIN, [&] { wanted = input.read(STDIN_FILENO); });
        poller.watch(networks.progress().descriptor(), POLLIN, [] {});
        // Not every device wakes a sleeper.
        poller.wake_after(std::chrono::milliseconds(5));
        poller.wait();
    }
}

}  // namespace

Result<> examine_this_host() {
    alarm(longest_life_seconds);
    say("");  // The version comes first, in case nothing else is understood.
    LineReader input;
    auto request = await<Request>(input);
    if (!request) return nonsense();
    // Libraries read their own variables, as they would in a rank.
    launcher::take_host_variables(request->environment, launcher::host_variables());
    for (const std::string& entry : request->environment)
        if (const std::size_t equals = entry.find('='); equals != std::string::npos)
            setenv(entry.substr(0, equals).c_str(), entry.c_str() + equals + 1, 1);
    const auto settings = launcher::settings_in(request->environment);
    if (!settings) return settings.error();

    Survey survey = survey_process();
    const auto networks = launcher::HostNetworks::open(*settings, {request->secret, request->number});
    if (!networks) return networks.error();
    survey.devices = survey_devices(*settings, **networks);
    survey.gpus = survey_gpus();
    survey.card = (*networks)->card();
    say(job::encode(survey));
    if (const auto peer_list = await<PeerList>(input))
        probe_and_serve(**networks, *settings, request->number, *peer_list, input);
    return {};
}

}  // namespace hawser::cli::doctor
