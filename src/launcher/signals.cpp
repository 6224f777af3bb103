#include "launcher/signals.hpp"

#include <fmt/format.h>
#include <sys/signalfd.h>

#include <cstring>

#include "base/text.hpp"

namespace hawser::launcher {
namespace {

sigset_t set_of(std::initializer_list<int> signals) {
    sigset_t set;
    sigemptyset(&set);
    for (const int signal : signals) sigaddset(&set, signal);
    return set;
}

}  // namespace

Result<SignalQueue> SignalQueue::open(std::initializer_list<int> signals) {
    sigset_t set = set_of(signals);
    for (const int signal : signals) {
        struct sigaction action {};
        if (sigaction(signal, nullptr, &action) == 0 && action.sa_handler == SIG_IGN) sigdelset(&set, signal);
    }
    sigprocmask(SIG_BLOCK, &set, nullptr);
    Descriptor descriptor(signalfd(-1, &set, SFD_NONBLOCK | SFD_CLOEXEC));
    if (!descriptor) return system_error("cannot watch for signals");
    return SignalQueue(std::move(descriptor));
}

std::optional<ReceivedSignal> SignalQueue::next() {
    signalfd_siginfo signal{};
    if (read(descriptor_.get(), &signal, sizeof signal) <= 0) return std::nullopt;
    return ReceivedSignal{static_cast<int>(signal.ssi_signo), signal.ssi_code == SI_KERNEL};
}

void block_signals(std::initializer_list<int> signals) {
    const sigset_t set = set_of(signals);
    sigprocmask(SIG_BLOCK, &set, nullptr);
}

void suffer_signal(int signal) {
    const sigset_t set = set_of({signal});
    raise(signal);
    sigprocmask(SIG_UNBLOCK, &set, nullptr);
    sigprocmask(SIG_BLOCK, &set, nullptr);
}

std::string describe_signal(int signal) {
    // In Linux's order on x86 and Arm. glibc has sigabbrev_np() only from 2.32 on.
    const auto names = split(
        "HUP INT QUIT ILL TRAP ABRT BUS FPE KILL USR1 SEGV USR2 PIPE ALRM TERM STKFLT CHLD CONT "
        "STOP TSTP TTIN TTOU URG XCPU XFSZ VTALRM PROF WINCH POLL PWR SYS",
        ' ');
    if (signal < 1 || signal > std::ssize(names)) return fmt::format("signal {}", signal);
    return fmt::format("SIG{} ({})", names[signal - 1], strsignal(signal));
}

}  // namespace hawser::launcher
