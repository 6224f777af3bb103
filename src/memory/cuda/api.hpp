// The little of CUDA's driver API that Hawser uses, so that building needs no toolkit.
// tests/gpu/against_cuda_h.hpp checks it against the real header.
#pragma once

#include <array>
#include <cstddef>

// NOLINTBEGIN(readability-identifier-naming): the driver's own names, which make the types its own too.
struct CUarray_st;
struct CUctx_st;
struct CUevent_st;
struct CUfunc_st;
struct CUmod_st;
struct CUstream_st;
// NOLINTEND(readability-identifier-naming)

namespace hawser::memory::cuda {

using Context = CUctx_st*;
using Event = CUevent_st*;
using Function = CUfunc_st*;
using Module = CUmod_st*;
using Stream = CUstream_st*;
using Pointer = unsigned long long;

enum class Status : unsigned { success = 0, invalid_value = 1, not_ready = 600 };

enum class Attribute : unsigned {
    context = 1,
    memory_type = 2,
    sync_memops = 6,
    buffer_id = 7,
    is_managed = 8,
    device_ordinal = 9,
    range_start = 11,
    range_size = 12,
};

enum class MemoryType : unsigned { host = 1, device = 2, unified = 4 };

inline constexpr unsigned stream_non_blocking = 1;
inline constexpr unsigned event_disable_timing = 2;
inline constexpr unsigned register_portable = 1;
inline constexpr unsigned attach_global = 1;
inline constexpr unsigned ipc_lazy_peer_access = 1;

struct IpcHandle {
    std::array<char, 64> bytes;
};

struct Copy2d {
    struct End {
        std::size_t x;
        std::size_t y;
        MemoryType type;
        const void* host;
        Pointer address;
        CUarray_st* array;
        std::size_t pitch;
    };

    End from;
    End to;
    std::size_t width;
    std::size_t height;
};

// Our name, the exported one, and the parameters. Each returns a Status.
#define HAWSER_CUDA_FUNCTIONS(ROW)                                                                    \
    ROW(error_name, cuGetErrorName, Status, const char**)                                             \
    ROW(device, cuDeviceGet, int*, int)                                                               \
    ROW(retain_primary_context, cuDevicePrimaryCtxRetain, Context*, int)                              \
    ROW(push_context, cuCtxPushCurrent_v2, Context)                                                   \
    ROW(pop_context, cuCtxPopCurrent_v2, Context*)                                                    \
    ROW(context_id, cuCtxGetId, Context, unsigned long long*)                                         \
    ROW(attributes, cuPointerGetAttributes, unsigned, Attribute*, void**, Pointer)                    \
    ROW(set_attribute, cuPointerSetAttribute, const void*, Attribute, Pointer)                        \
    ROW(register_host, cuMemHostRegister_v2, void*, std::size_t, unsigned)                            \
    ROW(allocate, cuMemAlloc_v2, Pointer*, std::size_t)                                               \
    ROW(allocate_managed, cuMemAllocManaged, Pointer*, std::size_t, unsigned)                         \
    ROW(free, cuMemFree_v2, Pointer)                                                                  \
    ROW(make_handle, cuIpcGetMemHandle, IpcHandle*, Pointer)                                          \
    ROW(open_handle, cuIpcOpenMemHandle_v2, Pointer*, IpcHandle, unsigned)                            \
    ROW(close_handle, cuIpcCloseMemHandle, Pointer)                                                   \
    ROW(load_module, cuModuleLoadData, Module*, const void*)                                          \
    ROW(find_function, cuModuleGetFunction, Function*, Module, const char*)                           \
    ROW(launch, cuLaunchKernel, Function, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, \
        unsigned, Stream, void**, void**)                                                             \
    ROW(create_stream, cuStreamCreate, Stream*, unsigned)                                             \
    ROW(copy, cuMemcpyAsync, Pointer, Pointer, std::size_t, Stream)                                   \
    ROW(copy_2d, cuMemcpy2DAsync_v2, const Copy2d*, Stream)                                           \
    ROW(create_event, cuEventCreate, Event*, unsigned)                                                \
    ROW(record_event, cuEventRecord, Event, Stream)                                                   \
    ROW(query_event, cuEventQuery, Event)                                                             \
    ROW(await_event, cuEventSynchronize, Event)

struct Api {
#define ROW(name, symbol, ...) Status (*name)(__VA_ARGS__) = nullptr;
    HAWSER_CUDA_FUNCTIONS(ROW)
#undef ROW
};

}  // namespace hawser::memory::cuda
