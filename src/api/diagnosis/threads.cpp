#include "api/diagnosis/threads.hpp"

#include <fmt/format.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cstdio>
#include <string>

#include "api/core/runtime.hpp"
#include "base/kernel_files.hpp"
#include "base/thread.hpp"

namespace hawser::api {
namespace {

// A join, a mutex and a condition variable all end in a futex with no timeout, its fourth argument.
bool waits_for_a_thread(pid_t thread) {
    const std::string state = read_kernel_file(fmt::format("/proc/self/task/{}/syscall", thread));
    long call = 0;
    unsigned long timeout = 0;
    return std::sscanf(state.c_str(), "%ld %*x %*x %*x %lx", &call, &timeout) == 2 && call == SYS_futex &&
           timeout == 0;
}

}  // namespace

p2p::OtherThreads find_other_threads(const p2p::Waits& waits) {
    using p2p::OtherThreads;
    if (!runtime.concurrent) return OtherThreads::none;
    const bool several_callers = runtime.several_callers || runtime.first_caller != pthread_self();
    const OtherThreads unless_waiting = several_callers ? OtherThreads::active : OtherThreads::dormant;
    const std::vector<pid_t> threads = program_threads();
    if (threads.empty()) return unless_waiting;

    const auto self = static_cast<pid_t>(syscall(SYS_gettid));
    OtherThreads found = OtherThreads::none;
    for (const pid_t thread : threads) {
        if (thread == self || waits.holds(thread)) continue;
        if (!waits_for_a_thread(thread)) return unless_waiting;
        found = OtherThreads::dormant;
    }
    return found;
}

}  // namespace hawser::api
