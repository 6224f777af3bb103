#include "launcher/signals.hpp"

#include <fmt/core.h>
#include <sys/signalfd.h>

#include <cstring>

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
    const char* name = sigabbrev_np(signal);
    return name ? fmt::format("SIG{} ({})", name, sigdescr_np(signal)) : fmt::format("signal {}", signal);
}

}  // namespace hawser::launcher
