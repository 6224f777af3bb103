#include "transport/devices.hpp"

#include <dirent.h>
#include <unistd.h>

#include <array>
#include <climits>
#include <memory>
#include <string_view>

namespace hawser::transport {
namespace {

bool any_entry(const std::string& path, bool (*test)(const std::string&)) {
    const std::unique_ptr<DIR, int (*)(DIR*)> folder(opendir(path.c_str()), closedir);
    while (const dirent* entry = folder ? readdir(folder.get()) : nullptr)
        if (entry->d_name[0] != '.' && test(path + "/" + entry->d_name)) return true;
    return false;
}

bool exists(const std::string&) { return true; }

// Names tell nothing: udev gives EFA's devices the same kind as any other's.
bool has_ofi_driver(const std::string& device) {
    std::array<char, PATH_MAX> target{};
    if (readlink((device + "/device/driver").c_str(), target.data(), target.size() - 1) < 0) return false;
    const std::string_view driver = target.data();
    return driver.ends_with("/efa") || driver.ends_with("/hfi1");
}

}  // namespace

bool has_rdma_device(const std::string& classes) { return any_entry(classes + "/infiniband", exists); }

bool has_ofi_device(const std::string& classes) {
    return any_entry(classes + "/cxi", exists) || any_entry(classes + "/infiniband", has_ofi_driver);
}

}  // namespace hawser::transport
