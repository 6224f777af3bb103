#include "base/thread.hpp"

#include <dirent.h>
#include <fcntl.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <exception>
#include <memory>
#include <tuple>

#include "base/descriptor.hpp"

namespace hawser {
namespace {

std::string name_in(const std::string& folder) {
    const Descriptor file(open((folder + "/comm").c_str(), O_RDONLY | O_CLOEXEC));
    std::array<char, 32> name{};
    return read(file.get(), name.data(), name.size() - 1) > 0 ? name.data() : "";
}

thread_local bool is_own = false;

// The loader may allocate at a thread's first use of a library's thread-local data, ours or the C++
// runtime's, and aborts if it cannot. That use must not be the report that memory has run out.
void claim_thread_local_data(bool own) {
    [[maybe_unused]] const volatile int runtimes = std::uncaught_exceptions();
    static_cast<volatile bool&>(is_own) = own;
}

[[gnu::constructor]] void claim_for_main_thread() { claim_thread_local_data(false); }

struct ThreadStart {
    void* (*main)(void*);
    void* argument;
};

void* begin_thread(void* given) {
    const std::unique_ptr<ThreadStart> start(static_cast<ThreadStart*>(given));
    claim_thread_local_data(true);
    return start->main(start->argument);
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

bool on_own_thread() { return is_own; }

Result<pthread_t> start_thread(const char* name, void* (*main)(void*), void* argument) {
    auto start = std::make_unique<ThreadStart>(ThreadStart{main, argument});
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);  // The thread inherits this.
    pthread_t thread{};
    const int error = pthread_create(&thread, nullptr, begin_thread, start.get());
    pthread_sigmask(SIG_SETMASK, &before, nullptr);
    errno = error;
    const char* hint = error == EAGAIN ? " (memory is short, or `ulimit -u` is reached)" : "";
    if (error != 0) return system_error(std::string("cannot start the thread ") + name + hint);
    std::ignore = start.release();
    pthread_setname_np(thread, name);
    return thread;
}

}  // namespace hawser
