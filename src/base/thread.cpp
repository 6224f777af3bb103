#include "base/thread.hpp"

#include <cerrno>
#include <csignal>

namespace hawser {

Result<pthread_t> start_thread(const char* name, void* (*main)(void*), void* argument) {
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);  // The thread inherits this.
    pthread_t thread{};
    const int error = pthread_create(&thread, nullptr, main, argument);
    pthread_sigmask(SIG_SETMASK, &before, nullptr);
    errno = error;
    if (error != 0) return system_error(std::string("cannot start the thread ") + name);
    pthread_setname_np(thread, name);
    return thread;
}

}  // namespace hawser
