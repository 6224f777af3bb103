// What is wrong with each host by itself.
#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/text.hpp"
#include "cli/doctor/findings.hpp"
#include "job/report.hpp"

namespace hawser::cli::doctor {
namespace {

// Kernels since 5.16 give 8 MiB, which does for a host without RDMA. Older ones gave 64 KiB.
constexpr std::uint64_t least_locked_memory = 1 << 20;
constexpr std::uint64_t least_locked_memory_for_rdma = 1 << 30;
constexpr std::uint64_t least_descriptors = 1024;

void judge_standing(const Cluster& given, const Host& host, Findings& findings) {
    const std::string install = fmt::format(
        "Install Hawser " HAWSER_VERSION " in {} on every host, or put that folder on a shared file system.",
        given.prefix);
    if (host.standing == Standing::unreachable)
        findings.add(
            "host-unreachable", host.name, "It cannot be reached: " + host.detail,
            "Check its name, and that `ssh HOST true` works with no password and no question. A slow "
            "login needs --launch-timeout, and another way in needs --launch-agent.");
    else if (host.standing == Standing::not_installed)
        findings.add("not-installed", host.name, "Hawser does not run there: " + host.detail, install);
    else if (host.standing == Standing::other_version)
        findings.add("version-mismatch", host.name,
                     fmt::format("It has Hawser {}; this is " HAWSER_VERSION ".", host.detail), install);
    else if (host.examined() && !host.survey.missing_files.empty())
        findings.add("not-installed", host.name,
                     fmt::format("Hawser lacks {}.", joined(host.survey.missing_files, " and ")), install);
}

bool has_active_port(const Host& host) {
    const auto& ports = host.survey.devices.rdma_ports;
    return std::any_of(ports.begin(), ports.end(), [](const RdmaPort& port) { return port.active(); });
}

void judge_locked_memory(const Host& host, Findings& findings) {
    const Survey& survey = host.survey;
    // Root is not held to the limit, but should hear of one that would cripple the other users.
    const bool has_rdma = has_active_port(host) && !survey.may_exceed_locked_memory;
    const std::uint64_t least = has_rdma ? least_locked_memory_for_rdma : least_locked_memory;
    if (survey.locked_memory >= least) return;
    findings.add(
        "locked-memory", host.name,
        fmt::format("`ulimit -l` is {}. {}", describe_memory_limit(survey.locked_memory),
                    has_rdma ? "RDMA copies what it cannot register, or gives way to TCP."
                             : "That is too little for a user's job to use RDMA or libfabric."),
        survey.locked_memory_ceiling >= least
            ? "Run `ulimit -l hard` before mpirun, and in the start-up file of each host's shell."
            : "Put `* - memlock unlimited` in /etc/security/limits.conf, and `LimitMEMLOCK=infinity` in "
              "the systemd unit of sshd or slurmd. In a container, use `--ulimit memlock=-1`.");
}

// The agent holds three for each of its ranks, and a rank one for each rail to each rank elsewhere.
void judge_descriptors(const Host& host, std::uint64_t job_ranks, Findings& findings) {
    constexpr std::uint64_t spare = 64;
    const auto& transports = host.survey.devices.transports;
    const auto tcp =
        std::find_if(transports.begin(), transports.end(), [](auto& each) { return each.name == "tcp"; });
    const std::uint64_t rails = tcp == transports.end() ? 0 : tcp->devices.size();
    const std::uint64_t own_ranks = host.slots;
    const std::uint64_t wanted =
        std::max({least_descriptors, 3 * own_ranks + spare, rails * (job_ranks - own_ranks) + spare});
    if (host.survey.descriptors >= wanted) return;
    findings.add(
        "descriptors", host.name,
        fmt::format("`ulimit -Hn` is {}, and a job on these slots should have {}. With too few, ranks "
                    "cannot start, or keep closing and remaking their connections.",
                    host.survey.descriptors, wanted),
        "Put `* - nofile 65536` in /etc/security/limits.conf, and `LimitNOFILE=65536` in the systemd "
        "unit of sshd or slurmd.");
}

void judge_cross_memory(const Host& host, Findings& findings) {
    if (host.survey.cross_memory) return;
    const int scope = host.survey.ptrace_scope;
    findings.add(
        "cross-memory", host.name,
        fmt::format(
            "Cross-memory attach is refused{}, so large transfers within the host need both ranks' cores.",
            scope != 0 ? fmt::format(" (kernel.yama.ptrace_scope is {})", scope) : ""),
        fmt::format("{} To do without it, set `cross_memory = 0` in hawser.conf.",
                    scope != 0 ? "Run `sysctl kernel.yama.ptrace_scope=0`."
                               : "Let the seccomp profile allow process_vm_readv and process_vm_writev; "
                                 "with Docker, use `--cap-add SYS_PTRACE`."));
}

void judge_gpus(const Host& host, Findings& findings) {
    if (host.survey.gpus.obstacle.empty()) return;
    findings.add(
        "gpu", host.name, fmt::format("Ranks cannot use its GPUs: {}.", host.survey.gpus.obstacle),
        "Install one version of NVIDIA's driver, 525 or later, for both the kernel and libcuda.so.1. In a "
        "container, pass the GPUs in: `--gpus all` for Docker, or `--nv` for Apptainer.");
}

// A scheduler confines every job, so where slots are given, only too few CPUs for them are a problem.
void judge_cpus(const Cluster& given, const Host& host, Findings& findings) {
    const Survey& survey = host.survey;
    const int wanted = given.hosts_are_listed ? host.slots : survey.online_cpus;
    if (survey.usable_cores >= wanted) return;
    const std::string slots =
        given.hosts_are_listed ? fmt::format(", for {}", job::counted(host.slots, "slot")) : "";
    if (survey.usable_cores < survey.allowed_cpus)
        findings.add(
            "cpu-quota", host.name,
            fmt::format("Its cgroup has a quota of {} CPUs{}. Ranks that use more are paused.",
                        survey.quota_percent / 100.0, slots),
            fmt::format("Raise the quota (cpu.max, systemd's CPUQuota, Docker's --cpus), or run at most {} "
                        "there.",
                        job::counted(survey.usable_cores, "rank")));
    else if (survey.allowed_cpus < survey.online_cpus)
        findings.add(
            "cpuset", host.name,
            fmt::format("Ranks may use only {} of its {} CPUs{}.", survey.allowed_cpus, survey.online_cpus,
                        slots),
            "Widen the cpuset or the affinity (taskset, Docker's --cpuset-cpus), or ask the scheduler for "
            "more CPUs.");
    else
        findings.add(
            "oversubscribed", host.name,
            fmt::format("It has {}{}, so ranks will take turns.", job::counted(survey.online_cpus, "CPU"),
                        slots),
            fmt::format("Give it at most {} in the host list.", job::counted(survey.online_cpus, "slot")));
}

}  // namespace

void Findings::add(std::string_view id, const std::string& host, std::string text, std::string fix) {
    auto same = std::find_if(all_.begin(), all_.end(), [&](const Finding& each) {
        return each.id == id && each.text == text && each.fix == fix;
    });
    if (same == all_.end()) same = all_.insert(same, {id, {}, std::move(text), std::move(fix)});
    same->hosts.push_back(host);
}

std::string describe_memory_limit(std::uint64_t bytes) {
    if (bytes == unlimited) return "unlimited";
    const bool large = bytes >= 1 << 20;
    return fmt::format("{} {}", bytes >> (large ? 20 : 10), large ? "MiB" : "KiB");
}

void judge_hosts(const Cluster& given, Findings& findings) {
    std::uint64_t job_ranks = 0;
    for (const Host& host : given.hosts) {
        judge_standing(given, host, findings);
        if (host.examined()) job_ranks += host.slots;
    }
    for (const Host& host : given.hosts) {
        if (!host.examined()) continue;
        judge_locked_memory(host, findings);
        judge_descriptors(host, job_ranks, findings);
        if (given.settings.cross_memory) judge_cross_memory(host, findings);
        judge_cpus(given, host, findings);
        judge_gpus(host, findings);
    }
}

}  // namespace hawser::cli::doctor
