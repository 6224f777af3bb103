#include "launcher/coordinator/outlet.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <climits>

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

}  // namespace

Outlet::Outlet(int descriptor, bool tagged)
    : descriptor_(descriptor), can_block_(!is_regular_file(descriptor)), lines_(tagged) {}

void Outlet::watch(Poller& poller) {
    if (const auto delay = lines_.release(unwritten_)) poller.wake_after(*delay);
    write_some();
    if (!unwritten_.empty()) poller.watch(descriptor_, POLLOUT, [] {});
}

// O_NONBLOCK would reach every process that shares the descriptor. Instead, a pipe that polls as
// writable takes PIPE_BUF bytes without blocking.
void Outlet::write_some() {
    std::string_view rest = unwritten_;
    while (error_ == 0 && !rest.empty() && (!can_block_ || is_writable(descriptor_))) {
        std::string_view piece = rest;
        if (can_block_ && rest.size() > PIPE_BUF)  // End with a line, since the pipe may have other writers.
            piece =
                rest.substr(0, std::min<std::size_t>(rest.substr(0, PIPE_BUF).rfind('\n'), PIPE_BUF - 1) + 1);
        const ssize_t written = write(descriptor_, piece.data(), piece.size());
        if (written >= 0)
            rest.remove_prefix(written);
        else if (worth_retrying())
            break;
        else
            error_ = errno;
    }
    unwritten_.erase(0, error_ == 0 ? unwritten_.size() - rest.size() : unwritten_.size());
}

}  // namespace hawser::launcher
