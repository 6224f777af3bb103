#include "cli/doctor/gpus.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <array>

#include "base/library.hpp"
#include "cli/json.hpp"

namespace hawser::cli::doctor {
namespace {

constexpr int oldest_cuda_version = 12000;
// What cuInit answers on a host that has the library only so that programs can be built there.
constexpr int cuda_is_a_stub = 34;
constexpr int cuda_has_no_device = 100;

std::string cuda_version_of(const Gpus& gpus) {
    return fmt::format("{}.{}", gpus.cuda_version / 1000, gpus.cuda_version % 1000 / 10);
}

}  // namespace

Gpus survey_gpus() {
    Gpus gpus;
    const bool kernel_has_driver = access("/dev/nvidiactl", F_OK) == 0;
    const Library cuda("libcuda.so.1");
    auto* const version = cuda.find<int(int*)>("cuDriverGetVersion");
    auto* const initialize = cuda.find<int(unsigned)>("cuInit");
    auto* const device_at = cuda.find<int(int*, int)>("cuDeviceGet");
    auto* const name_of = cuda.find<int(char*, int, int)>("cuDeviceGetName");
    if (!version || !initialize || !device_at || !name_of) {
        if (kernel_has_driver) gpus.obstacle = "libcuda.so.1 cannot be loaded";
        return gpus;
    }
    version(&gpus.cuda_version);
    if (const int status = initialize(0); status != 0) {
        if (status != cuda_has_no_device && (status != cuda_is_a_stub || kernel_has_driver))
            gpus.obstacle = fmt::format("cuInit fails with error {}", status);
        return gpus;
    }
    for (int device = 0; device_at(&device, static_cast<int>(gpus.names.size())) == 0;) {
        std::array<char, 256> name{};
        name_of(name.data(), name.size() - 1, device);
        gpus.names.emplace_back(name.data());
    }
    if (gpus.cuda_version < oldest_cuda_version)
        gpus.obstacle =
            fmt::format("the driver is for CUDA {}, and Hawser needs 12.0", cuda_version_of(gpus));
    return gpus;
}

std::vector<std::vector<std::string>> gpu_rows(const Gpus& gpus) {
    std::vector<std::vector<std::string>> rows;
    rows.reserve(gpus.names.size());
    for (const std::string& name : gpus.names)
        rows.push_back({fmt::format("gpu{}", rows.size()), gpus.obstacle.empty() ? "usable" : "unusable",
                        fmt::format("{}, CUDA {}", name, cuda_version_of(gpus))});
    return rows;
}

void add_json(Json::Value& object, const Gpus& gpus) {
    object["gpus"] = json_texts(gpus.names);
    object["cuda_version"] = gpus.cuda_version == 0 ? Json::Value() : json_text(cuda_version_of(gpus));
}

}  // namespace hawser::cli::doctor
