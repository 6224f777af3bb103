// libfabric, loaded when it is wanted and kept from changing the process around it.
#pragma once

#include <rdma/fabric.h>

#include <array>
#include <csignal>
#include <optional>
#include <string>
#include <vector>

#include "base/result.hpp"
#include "job/cores.hpp"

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
// signals, start threads that accept any signal, and (psm2, psm3, opx) bind the rank to CPUs of their choice.
class ThreadQuarantine {
public:
    ThreadQuarantine();
    ThreadQuarantine(ThreadQuarantine&&) = delete;
    ~ThreadQuarantine();

private:
    std::array<struct sigaction, NSIG> actions_{};
    sigset_t mask_{};
    std::vector<cpu_set_t> cpus_ = job::affinity_mask();
};

// Lives while the library starts, and sets the variables that it then reads. Left alone, it would patch libc
// to learn of freed memory.
class Quarantine : ThreadQuarantine {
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
