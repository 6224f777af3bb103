#include "transport/tcp/sockets.hpp"

#include <fmt/format.h>
#include <netinet/in.h>
#include <sys/epoll.h>
#include <sys/resource.h>
#include <sys/socket.h>

#include <array>
#include <cerrno>
#include <cstring>

#include "base/text.hpp"

namespace hawser::transport::tcp {
namespace {

// After this many deliveries in a row, a socket is read without asking epoll first.
constexpr std::size_t hot_streak = 3;
// Each packet costs the kernel more while epoll watches its socket, but stopping that has a price too.
constexpr std::size_t withdrawing_streak = 48;
constexpr std::size_t direct_reads_per_survey = 16;

void destroy(List<Socket, Socket>& sockets) {
    while (Socket* socket = sockets.pop_front()) delete socket;
}

}  // namespace

Sockets::Sockets(Services& services, Descriptor epoll, bool secondary)
    : services_(services), epoll_(std::move(epoll)), secondary_(secondary) {
    services_.progress.add(*this);
}

Sockets::~Sockets() {
    services_.progress.remove(*this);
    services_.progress.wait_set().forget(epoll_.get());
    destroy(live_);
    destroy(retired_);
}

Result<> Sockets::open() {
    return services_.progress.wait_set().watch(epoll_.get(),
                                               FunctionRef<void()>::to<&Sockets::on_readable>(*this));
}

bool Sockets::watch(Socket& socket, bool reading, bool writing) {
    const std::uint32_t interest = (reading ? EPOLLIN : 0U) | (writing ? EPOLLOUT : 0U);
    if (interest == socket.interest_ || (interest == EPOLLIN && withdrawn_ && &socket == latest_))
        return true;
    epoll_event event{.events = interest, .data = {.ptr = &socket}};
    const int change = interest == 0 ? EPOLL_CTL_DEL : socket.interest_ == 0 ? EPOLL_CTL_ADD : EPOLL_CTL_MOD;
    if (epoll_ctl(epoll_.get(), change, socket.descriptor(), &event) != 0) return false;
    if ((socket.interest_ & EPOLLOUT) != 0) --writers_;
    if (writing) ++writers_;
    socket.interest_ = interest;
    if (&socket == latest_) withdrawn_ = false;
    return true;
}

Descriptor Sockets::retire(Socket& socket) {
    watch(socket, false, false);  // Closing would not do that while a forked child has the socket.
    if (latest_ == &socket) {
        latest_ = nullptr;
        withdrawn_ = false;
    }
    socket.unlink();
    retired_.push_back(socket);
    return std::move(socket.descriptor_);
}

void Sockets::note_delivery(Socket& socket) {
    if (&socket == latest_) {
        ++streak_;
        return;
    }
    restore_latest();
    if (withdrawn_) return;
    latest_ = &socket;
    streak_ = 0;
}

// Until the kernel has room, it stays withdrawn, and so is still read by every poll.
void Sockets::restore_latest() {
    if (!std::exchange(withdrawn_, false)) return;
    withdrawn_ = !watch(*latest_, true, false);
    streak_ = hot_streak;
}

bool Sockets::poll() {
    const Progress& progress = services_.progress;
    // Where a poll may be the last for a long while, it must miss nothing.
    const bool thorough = thorough_ || progress.attending();
    if (secondary_ && !thorough && idleness_.rests(services_.clock)) return false;
    const bool direct = latest_ && streak_ >= hot_streak && writers_ == 0 && !thorough &&
                        !progress.crowded() && !idleness_.lasting();
    if (!direct)
        restore_latest();
    else if (streak_ >= withdrawing_streak && !withdrawn_)
        withdrawn_ = watch(*latest_, false, false);
    const bool survey = !direct || ++polls_ % direct_reads_per_survey == 0;
    bool happened = survey && ask_kernel();
    if (!survey || withdrawn_) happened |= latest_->serve(true, false);
    idleness_.note_poll(happened);
    return happened;
}

bool Sockets::ask_kernel() {
    destroy(retired_);
    std::array<epoll_event, 64> events;
    const int ready = epoll_wait(epoll_.get(), events.data(), events.size(), 0);
    for (int index = 0; index < ready; ++index) {
        const std::uint32_t happened = events[index].events;
        auto& socket = *static_cast<Socket*>(events[index].data.ptr);
        if (!socket.retired()) socket.serve((happened & ~EPOLLOUT) != 0, (happened & EPOLLOUT) != 0);
    }
    return ready > 0;
}

Descriptor make_descriptor(FunctionRef<int()> make) {
    const int made = make();
    if (made >= 0 || errno != EMFILE) return Descriptor(made);
    // By steps, since a program that uses select() cannot cope with high numbers of its own.
    rlimit limit{};
    getrlimit(RLIMIT_NOFILE, &limit);
    limit.rlim_cur = std::min(limit.rlim_max, 2 * limit.rlim_cur);
    setrlimit(RLIMIT_NOFILE, &limit);
    return Descriptor(make());
}

bool is_shortage(int error) {
    return error == EMFILE || error == ENFILE || error == ENOBUFS || error == ENOMEM;
}

std::string describe(int error) {
    rlimit limit{};
    if (error == EMFILE && getrlimit(RLIMIT_NOFILE, &limit) == 0)
        return fmt::format("no descriptor is free under `ulimit -n` {}", limit.rlim_cur);
    if (error == ECONNRESET || error == EPIPE || error == ECONNABORTED) return "connection reset";
    return lower_case(std::strerror(error));
}

void set_option(int socket, int level, int option, int value) {
    setsockopt(socket, level, option, &value, sizeof value);
}

tcp_info state_of(int socket) {
    tcp_info info{};
    socklen_t size = sizeof info;
    getsockopt(socket, IPPROTO_TCP, TCP_INFO, &info, &size);
    return info;
}

}  // namespace hawser::transport::tcp
