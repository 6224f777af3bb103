// Compiles only if what Hawser and its tests declare of CUDA's driver agrees with cuda.h.
#include <cuda.h>
#include <cudaTypedefs.h>

#include <string_view>
#include <type_traits>

#include "cuda_calls.h"
#include "memory/cuda/api.hpp"

// From CUDA 13 on, the headers give only the type of this version, which drivers still have.
extern "C" std::remove_pointer_t<PFN_cuCtxCreate_v3020> cuCtxCreate_v2;

namespace hawser::memory::cuda {

// Whether the two are passed alike, and so is whatever they point to.
template <typename Ours, typename Theirs>
constexpr bool alike() {
    if constexpr (std::is_same_v<Ours, Theirs>)
        return true;
    else if constexpr (std::is_pointer_v<Ours> && std::is_pointer_v<Theirs>)
        return alike<std::remove_pointer_t<Ours>, std::remove_pointer_t<Theirs>>();
    else
        return sizeof(Ours) == sizeof(Theirs) && std::is_class_v<Ours> == std::is_class_v<Theirs> &&
               std::is_pointer_v<Ours> == std::is_pointer_v<Theirs>;
}

template <typename... Ours, typename... Theirs>
constexpr bool same_call(int (* /*ours*/)(Ours...), CUresult (* /*theirs*/)(Theirs...)) {
    return (alike<Ours, Theirs>() && ...);
}

// The header renames a function that has a newer version.
#define SPELLING(symbol) std::string_view(#symbol)
#define ROW(name, symbol, ...)                  \
    static_assert(SPELLING(symbol) == #symbol); \
    static_assert(same_call(static_cast<int (*)(__VA_ARGS__)>(nullptr), decltype(&symbol){}), #symbol);
HAWSER_CUDA_FUNCTIONS(ROW)
#define TEST_ROW(symbol, ...) ROW(, symbol, __VA_ARGS__)
TEST_CUDA_CALLS(TEST_ROW)

#define SAME(ours, theirs) static_assert(static_cast<unsigned>(ours) == (theirs))
SAME(Status::success, CUDA_SUCCESS);
SAME(Status::invalid_value, CUDA_ERROR_INVALID_VALUE);
SAME(Status::not_ready, CUDA_ERROR_NOT_READY);
SAME(Attribute::context, CU_POINTER_ATTRIBUTE_CONTEXT);
SAME(Attribute::memory_type, CU_POINTER_ATTRIBUTE_MEMORY_TYPE);
SAME(Attribute::sync_memops, CU_POINTER_ATTRIBUTE_SYNC_MEMOPS);
SAME(Attribute::buffer_id, CU_POINTER_ATTRIBUTE_BUFFER_ID);
SAME(Attribute::is_managed, CU_POINTER_ATTRIBUTE_IS_MANAGED);
SAME(Attribute::device_ordinal, CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL);
SAME(Attribute::range_start, CU_POINTER_ATTRIBUTE_RANGE_START_ADDR);
SAME(Attribute::range_size, CU_POINTER_ATTRIBUTE_RANGE_SIZE);
SAME(MemoryType::host, CU_MEMORYTYPE_HOST);
SAME(MemoryType::device, CU_MEMORYTYPE_DEVICE);
SAME(MemoryType::unified, CU_MEMORYTYPE_UNIFIED);
SAME(stream_non_blocking, CU_STREAM_NON_BLOCKING);
SAME(event_disable_timing, CU_EVENT_DISABLE_TIMING);
SAME(register_portable, CU_MEMHOSTREGISTER_PORTABLE);
SAME(attach_global, CU_MEM_ATTACH_GLOBAL);
SAME(ipc_lazy_peer_access, CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS);
SAME(ATTACH_GLOBAL, CU_MEM_ATTACH_GLOBAL);
SAME(ALLOCATION_PINNED, CU_MEM_ALLOCATION_TYPE_PINNED);
SAME(LOCATION_DEVICE, CU_MEM_LOCATION_TYPE_DEVICE);
SAME(ACCESS_READ_WRITE, CU_MEM_ACCESS_FLAGS_PROT_READWRITE);

SAME(offsetof(Copy2d, from.type), offsetof(CUDA_MEMCPY2D, srcMemoryType));
SAME(offsetof(Copy2d, from.address), offsetof(CUDA_MEMCPY2D, srcDevice));
SAME(offsetof(Copy2d, from.pitch), offsetof(CUDA_MEMCPY2D, srcPitch));
SAME(offsetof(Copy2d, to.type), offsetof(CUDA_MEMCPY2D, dstMemoryType));
SAME(offsetof(Copy2d, to.address), offsetof(CUDA_MEMCPY2D, dstDevice));
SAME(offsetof(Copy2d, to.pitch), offsetof(CUDA_MEMCPY2D, dstPitch));
SAME(offsetof(Copy2d, width), offsetof(CUDA_MEMCPY2D, WidthInBytes));
SAME(offsetof(Copy2d, height), offsetof(CUDA_MEMCPY2D, Height));
SAME(offsetof(AllocationProperties, place), offsetof(CUmemAllocationProp, location));
SAME(offsetof(AccessRights, flags), offsetof(CUmemAccessDesc, flags));

}  // namespace hawser::memory::cuda
