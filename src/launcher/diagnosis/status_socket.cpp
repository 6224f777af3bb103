#include "launcher/diagnosis/status_socket.hpp"

#include <fmt/format.h>
#include <sys/socket.h>

#include <algorithm>
#include <fstream>
#include <set>

#include "base/shortage.hpp"
#include "job/local_socket.hpp"

namespace hawser::launcher {
namespace {

constexpr std::size_t most_callers = 8;
constexpr auto wait_for_status = std::chrono::seconds(5);

std::string name_prefix() { return fmt::format("hawser-status-{}-", geteuid()); }

Result<std::set<std::string>> listed_sockets() {
    std::ifstream table("/proc/net/unix");
    if (!table) return system_error("cannot read /proc/net/unix");
    const std::string wanted = " @" + name_prefix();
    std::set<std::string> names;
    for (std::string line; std::getline(table, line);)
        if (const std::size_t start = line.find(wanted); start != std::string::npos)
            names.insert(line.substr(start + 2));
    return names;
}

}  // namespace

StatusServer::StatusServer(StatusCollector& status_collector) : status_collector_(status_collector) {
    // Containers that share a network may have the same pids.
    const auto now = SteadyClock::now().time_since_epoch().count();
    listener_ = job::listen_at(job::AbstractAddress(fmt::format("{}{}-{:x}", name_prefix(), getpid(), now)));
}

void StatusServer::watch(Poller& poller) {
    callers_.remove_if([](const Caller& caller) {
        return caller.give_up_at &&
               (caller.channel.backlog() == 0 || SteadyClock::now() > *caller.give_up_at);
    });
    for (Caller& caller : callers_) {
        if (!caller.give_up_at) continue;
        poller.watch(caller.channel.descriptor(), POLLOUT, [&caller] { caller.channel.flush(); });
        poller.wake_after(wait_for_status);
    }
    if (listener_ && callers_.size() < most_callers)
        poller.watch(listener_.get(), POLLIN, [this] { accept_caller(); });
}

void StatusServer::accept_caller() {
    Descriptor socket(accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC));
    if (!socket && !worth_retrying() && errno != ECONNABORTED) listener_ = {};  // It would stay readable.
    if (!socket || !job::is_same_user(socket.get())) return;
    Caller& caller = callers_.emplace_back(Caller{{std::move(socket), 0}, std::nullopt});
    status_collector_.ask(true, [&caller](const JobView& view) {
        caller.channel.send(view);
        caller.give_up_at = SteadyClock::now() + wait_for_status;
    });
}

Result<std::vector<RunningJob>> look_at_jobs(pid_t only) {
    const auto names = listed_sockets();
    if (!names) return names.error();
    struct Visit {
        job::Channel<JobView, JobView> channel;
        RunningJob job;
    };
    std::list<Visit> visits;
    for (const std::string& name : *names) {
        Descriptor socket(::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
        if (!socket) return system_error("cannot make a socket");
        const job::AbstractAddress address(name);
        if (connect(socket.get(), address.get(), address.size()) != 0) continue;
        const ucred peer = job::peer_of(socket.get());
        if (peer.uid == geteuid() && (only == 0 || only == peer.pid))
            visits.push_back({{std::move(socket), largest_frame}, {peer.pid, std::nullopt}});
    }
    const auto deadline = SteadyClock::now() + wait_for_status;
    const auto pending = [](const Visit& visit) { return !visit.job.view && !visit.channel.ended(); };
    while (SteadyClock::now() < deadline && std::any_of(visits.begin(), visits.end(), pending)) {
        Poller poller;
        for (Visit& visit : visits)
            if (pending(visit))
                poller.watch(visit.channel.descriptor(), POLLIN,
                             [&visit] { visit.job.view = visit.channel.receive(); });
        poller.wake_after(deadline - SteadyClock::now());
        poller.wait();
    }
    std::vector<RunningJob> jobs;
    for (Visit& visit : visits)  // One that hung up has ended meanwhile.
        if (visit.job.view || !visit.channel.ended()) jobs.push_back(std::move(visit.job));
    std::sort(jobs.begin(), jobs.end(), [](auto& one, auto& other) { return one.launcher < other.launcher; });
    return jobs;
}

}  // namespace hawser::launcher
