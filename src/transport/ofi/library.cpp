#include "transport/ofi/library.hpp"

#include <fmt/format.h>

#include <cstdlib>

#include "base/library.hpp"
#include "base/text.hpp"
#include "transport/memory_watch.hpp"

namespace hawser::transport::ofi {
namespace {

// The library reads it once, as it starts. Its default is `memhooks`, whatever its manual says.
constexpr const char* monitor_variable = "FI_MR_CACHE_MONITOR";
// By default, Slingshot's provider ends the process when its adapter has no room for more early messages.
constexpr const char* match_variable = "FI_CXI_RX_MATCH_MODE";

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

ThreadQuarantine::ThreadQuarantine() {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &mask_);
    for (int signal = 1; signal < NSIG; ++signal) sigaction(signal, nullptr, &actions_[signal]);
}

ThreadQuarantine::~ThreadQuarantine() {
    for (int signal = 1; signal < NSIG; ++signal) {
        struct sigaction now {};
        if (sigaction(signal, nullptr, &now) == 0 && now.sa_handler != actions_[signal].sa_handler)
            sigaction(signal, &actions_[signal], nullptr);
    }
    pthread_sigmask(SIG_SETMASK, &mask_, nullptr);
    sched_setaffinity(0, cpus_.size() * sizeof(cpu_set_t), cpus_.data());
}

Quarantine::Quarantine(bool wants_cache) {
    const char* const chosen = std::getenv(monitor_variable);
    const std::string_view monitor = chosen ? chosen : "";
    library_caches_ = monitor == "userfaultfd" || monitor == "kdreg2";
    if (!library_caches_) {
        // A domain fails to open if the monitor that is named cannot start.
        const char* const safe = !wants_cache || monitor == "disabled"     ? nullptr
                                 : access("/dev/kdreg2", R_OK | W_OK) == 0 ? "kdreg2"
                                 : MemoryWatch::start()                    ? "userfaultfd"
                                                                           : nullptr;
        library_caches_ = safe != nullptr;
        set(monitor_variable, safe ? safe : "disabled");
    }
    if (!std::getenv(match_variable)) set(match_variable, "hybrid");
}

void Quarantine::set(const char* name, const char* value) {
    const char* const earlier = std::getenv(name);
    earlier_values_.emplace_back(name, earlier ? std::optional<std::string>(earlier) : std::nullopt);
    setenv(name, value, 1);
}

Quarantine::~Quarantine() {
    for (const auto& [name, value] : earlier_values_)
        value ? setenv(name, value->c_str(), 1) : unsetenv(name);
}

}  // namespace hawser::transport::ofi
