#include "base/thread.hpp"

#include <dirent.h>
#include <fcntl.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <memory>

#include "base/descriptor.hpp"

namespace hawser {
namespace {

std::string name_in(const std::string& folder) {
    const Descriptor file(open((folder + "/comm").c_str(), O_RDONLY | O_CLOEXEC));
    std::array<char, 32> name{};
    return read(file.get(), name.data(), name.size() - 1) > 0 ? name.data() : "";
}

}  // namespace

std::size_t count_program_threads() {
    const std::unique_ptr<DIR, int (*)(DIR*)> threads(opendir("/proc/self/task"), closedir);
    if (!threads) return 0;
    const std::string programs = name_in("/proc/self");  // Its own threads inherit this.
    std::size_t count = 0;
    while (const dirent* entry = readdir(threads.get())) {
        if (entry->d_name[0] == '.') continue;
        const std::string name = name_in(std::string("/proc/self/task/") + entry->d_name);
        if (name == programs || !name.starts_with("hawser-")) ++count;
    }
    return count;
}

bool on_own_thread() {
    std::array<char, 16> name{};
    pthread_getname_np(pthread_self(), name.data(), name.size());
    return gettid() != getpid() && std::string_view(name.data()).starts_with("hawser-");
}

Result<pthread_t> start_thread(const char* name, void* (*main)(void*), void* argument) {
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);  // The thread inherits this.
    pthread_t thread{};
    const int error = pthread_create(&thread, nullptr, main, argument);
    pthread_sigmask(SIG_SETMASK, &before, nullptr);
    errno = error;
    const char* hint = error == EAGAIN ? " (memory is short, or `ulimit -u` is reached)" : "";
    if (error != 0) return system_error(std::string("cannot start the thread ") + name + hint);
    pthread_setname_np(thread, name);
    return thread;
}

}  // namespace hawser
