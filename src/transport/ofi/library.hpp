// libfabric, loaded when it is wanted and kept from changing the process around it.
#pragma once

#include <rdma/fabric.h>

#include <array>
#include <csignal>
#include <optional>
#include <string>
#include <vector>

#include "base/result.hpp"

namespace hawser::transport::ofi {

// Its other calls are inline, and go through the objects that these make.
struct Library {
    static Result<Library> load();

    // "`action`: reason", from a result of either sign.
    std::string describe(std::string_view action, long result) const;

    decltype(&fi_getinfo) get_info;
    decltype(&fi_dupinfo) copy_info;
    decltype(&fi_freeinfo) free_info;
    decltype(&fi_fabric) open_fabric;
    decltype(&fi_strerror) error_text;
};

// Lives while an endpoint is opened. Left alone, providers and the libraries that they link take over fatal
// signals, and start threads that accept any signal.
class SignalQuarantine {
public:
    SignalQuarantine();
    SignalQuarantine(SignalQuarantine&&) = delete;
    ~SignalQuarantine();

private:
    std::array<struct sigaction, NSIG> actions_{};
    sigset_t mask_{};
};

// Lives while the library starts, and sets the variables that it then reads. Left alone, it would patch libc
// to learn of freed memory.
class Quarantine : SignalQuarantine {
public:
    // If `wants_cache`, the library keeps registrations, provided that the kernel reports freed memory.
    explicit Quarantine(bool wants_cache = false);
    ~Quarantine();

    bool library_caches() const { return library_caches_; }

private:
    void set(const char* name, const char* value);

    std::vector<std::pair<const char*, std::optional<std::string>>> earlier_values_;
    bool library_caches_;
};

}  // namespace hawser::transport::ofi
