#include "transport/ofi/library.hpp"

#include <dlfcn.h>
#include <fmt/core.h>

#include <cstdlib>

#include "base/text.hpp"

namespace hawser::transport::ofi {
namespace {

// The library reads it once, as it starts. Its default is `memhooks`, whatever its manual says.
constexpr const char* monitor_variable = "FI_MR_CACHE_MONITOR";

template <typename Function>
bool find(void* library, const char* name, Function& function) {
    function = reinterpret_cast<Function>(dlsym(library, name));
    return function != nullptr;
}

}  // namespace

Result<Library> Library::load() {
    void* handle = dlopen("libfabric.so.1", RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
    Library library{};
    if (handle && find(handle, "fi_getinfo", library.get_info) &&
        find(handle, "fi_dupinfo", library.copy_info) && find(handle, "fi_freeinfo", library.free_info) &&
        find(handle, "fi_fabric", library.open_fabric) && find(handle, "fi_strerror", library.error_text))
        return library;
    return Error{Fault::system, fmt::format("libfabric cannot be loaded: {}", dlerror())};
}

std::string Library::describe(std::string_view action, long result) const {
    return fmt::format("{}: {}", action, lower_case(error_text(static_cast<int>(std::abs(result)))));
}

Quarantine::Quarantine() {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &mask_);
    for (int signal = 1; signal < NSIG; ++signal) sigaction(signal, nullptr, &actions_[signal]);
    if (const char* chosen = std::getenv(monitor_variable)) monitor_ = chosen;
    // Only our own buffers are registered, once each, so its cache would save nothing.
    if (monitor_ != "userfaultfd" && monitor_ != "kdreg2") setenv(monitor_variable, "disabled", 1);
}

Quarantine::~Quarantine() {
    if (monitor_)
        setenv(monitor_variable, monitor_->c_str(), 1);
    else
        unsetenv(monitor_variable);
    for (int signal = 1; signal < NSIG; ++signal) {
        struct sigaction now {};
        if (sigaction(signal, nullptr, &now) == 0 && now.sa_handler != actions_[signal].sa_handler)
            sigaction(signal, &actions_[signal], nullptr);
    }
    pthread_sigmask(SIG_SETMASK, &mask_, nullptr);
}

}  // namespace hawser::transport::ofi
