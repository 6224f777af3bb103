#include "launcher/coordinator/input_reader.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>

#include "base/shortage.hpp"

namespace hawser::launcher {
namespace {

// A shell's `fg` sends no signal to a job that is running.
constexpr auto foreground_check = std::chrono::milliseconds(200);

}  // namespace

bool InputReader::in_background() const {
    const pid_t foreground = terminal_ ? tcgetpgrp(STDIN_FILENO) : -1;
    return foreground > 0 && foreground != getpgrp();
}

void InputReader::watch(Poller& poller) {
    if (ended_ || hosts_ == 0 || awaited_ > 0) return;
    if (in_background())
        poller.wake_after(foreground_check);
    else
        poller.watch(STDIN_FILENO, POLLIN, [this] { read_block(); });
}

void InputReader::note_taken(bool wants_more) {
    --awaited_;
    if (!wants_more) --hosts_;
}

void InputReader::read_block() {
    // Look again: since the turn began, mpirun may have been stopped while the shell took the input.
    pollfd state{STDIN_FILENO, POLLIN, 0};
    if (in_background() || poll(&state, 1, 0) <= 0) return;
    std::array<char, 64 << 10> block;
    const ssize_t got = read(STDIN_FILENO, block.data(), block.size());
    if (got < 0 && (worth_retrying() || in_background())) return;
    // A terminal can be read again after Ctrl-D.
    ended_ = got < 0 || (got == 0 && (!terminal_ || (state.revents & POLLHUP) != 0));
    awaited_ = hosts_;
    deliver_(std::string(block.data(), std::max<ssize_t>(got, 0)));
}

}  // namespace hawser::launcher
