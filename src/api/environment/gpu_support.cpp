#include "api/environment/gpu_support.hpp"

#include <unistd.h>

#include "memory/discovery.hpp"

namespace hawser::api {

// Programs often ask before their first call of CUDA has loaded its driver. The kernel's part of it is there
// by then.
bool supports_cuda() noexcept {
    const memory::Driver* const driver = memory::loaded_driver();
    return driver ? driver->usable() : access("/dev/nvidiactl", F_OK) == 0;
}

}  // namespace hawser::api
