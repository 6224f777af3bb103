// Devices and contexts. STAND_IN_INIT_STATUS makes cuInit fail with that code.
#include <array>
#include <cstdio>
#include <cstdlib>
#include <vector>

#include "stand_in/state.hpp"

namespace stand_in {
namespace {

bool is_initialized = false;
unsigned long long last_context_id = 0;
std::array<CUctx_st, device_count> primary_contexts{{{0, 0}, {1, 0}}};
std::deque<CUctx_st> created_contexts;
thread_local std::array<CUctx_st*, 8> context_stack{};
thread_local std::size_t context_depth = 0;

bool is_device(int device) { return device >= 0 && device < device_count; }

int end_context(CUctx_st& context) {
    free_allocations_of(&context);
    context.id = 0;
    return success;
}

}  // namespace

std::unique_lock<std::recursive_mutex> lock() {
    static std::recursive_mutex mutex;
    return std::unique_lock(mutex);
}

void misuse(const char* what) {
    std::fprintf(stderr, "stand-in driver: %s\n", what);
    std::abort();
}

bool initialized() { return is_initialized; }

CUctx_st* current_context() {
    CUctx_st* const context = context_stack[context_depth];
    return context && context->id != 0 ? context : nullptr;
}

CUctx_st* primary_context(int device) { return &primary_contexts.at(device); }

// NOLINTBEGIN(readability-identifier-naming): the driver's own names.
extern "C" {

int cuInit(unsigned /*flags*/) {
    const auto held = lock();
    if (const char* status = std::getenv("STAND_IN_INIT_STATUS"))
        return static_cast<int>(std::strtol(status, nullptr, 10));
    is_initialized = true;
    return success;
}

int cuDriverGetVersion(int* version) {
    *version = 12040;
    return success;
}

int cuGetErrorName(int status, const char** name) {
    *name = status == invalid_value     ? "CUDA_ERROR_INVALID_VALUE"
            : status == no_device       ? "CUDA_ERROR_NO_DEVICE"
            : status == illegal_address ? "CUDA_ERROR_ILLEGAL_ADDRESS"
                                        : nullptr;
    return *name ? success : invalid_value;
}

int cuDeviceGetCount(int* count) {
    *count = device_count;
    return initialized() ? success : not_initialized;
}

int cuDeviceGet(int* device, int ordinal) {
    *device = ordinal;
    return is_device(ordinal) ? success : invalid_device;
}

int cuDeviceGetName(char* name, int room, int device) {
    std::snprintf(name, room, "Stand-in %d", device);
    return success;
}

int cuDevicePrimaryCtxRetain(CUctx_st** context, int device) {
    const auto held = lock();
    if (!initialized()) return not_initialized;
    if (!is_device(device)) return invalid_device;
    *context = primary_context(device);
    if ((*context)->id == 0) (*context)->id = ++last_context_id;
    return success;
}

int cuDevicePrimaryCtxReset_v2(int device) {
    const auto held = lock();
    return end_context(*primary_context(device));
}

int cuCtxPushCurrent_v2(CUctx_st* context) {
    const auto held = lock();
    if (!context || context->id == 0) misuse("a destroyed context was made current");
    context_stack.at(++context_depth) = context;
    return success;
}

int cuCtxPopCurrent_v2(CUctx_st** context) {
    if (context_depth == 0) misuse("more contexts were popped than pushed");
    *context = context_stack[context_depth--];
    return success;
}

int cuCtxSetCurrent(CUctx_st* context) {
    context_stack[context_depth] = context;
    return success;
}

int cuCtxGetCurrent(CUctx_st** context) {
    *context = context_stack[context_depth];
    return success;
}

int cuCtxCreate_v2(CUctx_st** context, unsigned /*flags*/, int device) {
    const auto held = lock();
    *context = &created_contexts.emplace_back(CUctx_st{device, ++last_context_id});
    return cuCtxPushCurrent_v2(*context);
}

int cuCtxDestroy_v2(CUctx_st* context) {
    const auto held = lock();
    if (context_depth != 0 && context_stack[context_depth] == context) --context_depth;
    return end_context(*context);
}

int cuCtxGetId(CUctx_st* context, unsigned long long* id) {
    const auto held = lock();
    *id = context->id;
    return *id != 0 ? success : context_is_destroyed;
}

// The program's own calls are over when they return.
int cuCtxSynchronize() {
    const auto held = lock();
    return current_context() ? success : invalid_context;
}

}  // extern "C"
// NOLINTEND(readability-identifier-naming)

}  // namespace stand_in
