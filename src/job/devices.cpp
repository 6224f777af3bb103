#include "job/devices.hpp"

#include <glob.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>
#include <memory>

#include "base/kernel_files.hpp"

namespace hawser::job {
namespace {

bool any_match(const std::string& pattern, bool (*test)(const std::string& path)) {
    glob_t found{};
    const std::unique_ptr<glob_t, void (*)(glob_t*)> owner(&found, globfree);
    return glob(pattern.c_str(), GLOB_NOSORT, nullptr, &found) == 0 &&
           std::any_of(found.gl_pathv, found.gl_pathv + found.gl_pathc, test);
}

bool exists(const std::string&) { return true; }

// The file of an active port reads "4: ACTIVE".
bool is_active(const std::string& state) { return read_kernel_file(state).starts_with('4'); }

// The driver is asked for, since udev names EFA's devices as it does any other RDMA device.
bool has_ofi_driver(const std::string& device) {
    std::array<char, PATH_MAX> target{};
    if (readlink((device + "/device/driver").c_str(), target.data(), target.size() - 1) < 0) return false;
    const std::string_view driver = target.data();
    return driver.ends_with("/efa") || driver.ends_with("/hfi1");
}

}  // namespace

bool has_rdma_device(const std::string& classes) { return any_match(classes + "/infiniband/*", exists); }

bool has_active_rdma_port() { return any_match("/sys/class/infiniband/*/ports/*/state", is_active); }

bool has_slingshot_device(const std::string& classes) { return any_match(classes + "/cxi/*", exists); }

bool has_ofi_device(const std::string& classes) {
    return has_slingshot_device(classes) || any_match(classes + "/infiniband/*", has_ofi_driver);
}

}  // namespace hawser::job
