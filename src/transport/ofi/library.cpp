#include "transport/ofi/library.hpp"

#include <fmt/format.h>

#include <cstdlib>

#include "base/library.hpp"
#include "base/text.hpp"

namespace hawser::transport::ofi {
namespace {

// The library reads it once, as it starts. Its default is `memhooks`, whatever its manual says.
constexpr const char* monitor_variable = "FI_MR_CACHE_MONITOR";

}  // namespace

Result<Library> Library::load() {
    const hawser::Library loaded("libfabric.so.1");
    Library library{};
    if (loaded.bind(library.get_info, "fi_getinfo") && loaded.bind(library.copy_info, "fi_dupinfo") &&
        loaded.bind(library.free_info, "fi_freeinfo") && loaded.bind(library.open_fabric, "fi_fabric") &&
        loaded.bind(library.error_text, "fi_strerror"))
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
