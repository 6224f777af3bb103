#include "launcher/coordinator/output_writer.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <climits>
#include <csignal>
#include <ctime>

#include "base/shortage.hpp"

namespace hawser::launcher {
namespace {

bool is_regular_file(int descriptor) {
    struct stat file {};
    return fstat(descriptor, &file) == 0 && S_ISREG(file.st_mode);
}

bool is_writable(int descriptor) {
    pollfd entry{descriptor, POLLOUT, 0};
    return poll(&entry, 1, 0) > 0;
}

// While it lives, a system call that blocks is interrupted after a moment.
class Interrupter {
public:
    Interrupter() { set(50'000'000); }
    Interrupter(Interrupter&&) = delete;
    ~Interrupter() { set(0); }

private:
    static std::optional<timer_t> make_timer() {
        struct sigaction action {};
        action.sa_handler = [](int) {};
        sigaction(SIGRTMIN, &action, nullptr);
        sigevent event{};
        event.sigev_notify = SIGEV_SIGNAL;
        event.sigev_signo = SIGRTMIN;
        timer_t timer{};
        return timer_create(CLOCK_MONOTONIC, &event, &timer) == 0 ? std::optional(timer) : std::nullopt;
    }

    static void set(long nanoseconds) {
        static const std::optional<timer_t> timer = make_timer();
        const itimerspec period{{0, nanoseconds}, {0, nanoseconds}};
        if (timer) timer_settime(*timer, 0, &period, nullptr);
    }
};

}  // namespace

OutputWriter::OutputWriter(int descriptor, LineMerger::Prefixer prefixer)
    : descriptor_(descriptor), can_block_(!is_regular_file(descriptor)), lines_(std::move(prefixer)) {}

void OutputWriter::watch(Poller& poller) {
    if (const auto delay = lines_.release(unwritten_)) poller.wake_after(*delay);
    write_some();
    if (!unwritten_.empty()) poller.watch(descriptor_, POLLOUT, [] {});
}

// O_NONBLOCK would reach every process that shares the descriptor. Instead, a pipe that polls as
// writable takes PIPE_BUF bytes without blocking. A terminal or a socket may have less room than that, and
// another writer may take a pipe's first, so a write that blocks all the same is interrupted.
void OutputWriter::write_some() {
    if (unwritten_.empty()) return;
    std::optional<Interrupter> interrupter;
    if (can_block_) interrupter.emplace();
    std::string_view rest = unwritten_;
    while (error_ == 0 && !rest.empty() && (!can_block_ || is_writable(descriptor_))) {
        std::string_view piece = rest;
        if (can_block_ && rest.size() > PIPE_BUF)  // End with a line, since the pipe may have other writers.
            piece =
                rest.substr(0, std::min<std::size_t>(rest.substr(0, PIPE_BUF).rfind('\n'), PIPE_BUF - 1) + 1);
        const ssize_t written = write(descriptor_, piece.data(), piece.size());
        if (written < 0 && !worth_retrying()) error_ = errno;
        rest.remove_prefix(std::max<ssize_t>(written, 0));
        if (written < std::ssize(piece)) break;
    }
    unwritten_.erase(0, error_ == 0 ? unwritten_.size() - rest.size() : unwritten_.size());
}

}  // namespace hawser::launcher
