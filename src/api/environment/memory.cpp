#include "api/environment/memory.hpp"

#include <pthread.h>
#include <sys/mman.h>

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <mutex>
#include <unordered_set>

#include "api/core/call.hpp"
#include "api/core/lasting.hpp"
#include "api/info/info_object.hpp"
#include "api/procedures.hpp"
#include "base/text.hpp"
#include "engine/network_access.hpp"
#include "transport/shm/shm_transport.hpp"

namespace hawser::api {
namespace {

std::unordered_set<void*> private_blocks;

// Any thread may fork, at any time, so the heap has a lock of its own.
struct SharedBlocks {
    SharedBlocks() {
        pthread_atfork(
            [] {
                lasting<SharedBlocks>().mutex.lock();
                lasting<SharedBlocks>().heap.copy_for_child();
            },
            [] {
                lasting<SharedBlocks>().heap.drop_copies();
                lasting<SharedBlocks>().mutex.unlock();
            },
            [] {
                lasting<SharedBlocks>().heap.adopt_copies();
                lasting<SharedBlocks>().mutex.unlock();
            });
    }

    std::mutex mutex;
    transport::shm::Heap heap;
};

// Shared memory cannot stay registered with an RDMA device, so a job that has one does without.
void* allocate_shared(std::size_t bytes, std::size_t alignment) {
    Engine* engine = runtime.engine;
    if (!engine || !engine->services().settings.shared_heap) return nullptr;
    transport::shm::ShmTransport* shm = engine->scheduler().shared_memory();
    if (!shm || engine->networks().registers_memory()) return nullptr;
    auto& [mutex, heap] = lasting<SharedBlocks>();
    const std::lock_guard held(mutex);
    return heap.allocate(bytes, std::max(alignment, bytes >= page_bytes() ? page_bytes() : 1), shm->file(),
                         shm->heap_table());
}

bool free_shared(void* base) {
    auto& [mutex, heap] = lasting<SharedBlocks>();
    const std::lock_guard held(mutex);
    return heap.free(static_cast<std::byte*>(base));
}

void* allocate_private(std::size_t bytes, std::size_t alignment) {
    // The kernel copies between processes much faster from huge pages.
    const bool huge = bytes >= huge_page;
    void* memory = nullptr;
    if (posix_memalign(&memory, std::max(alignment, huge ? huge_page : cache_line),
                       std::max<std::size_t>(bytes, 1)) != 0)
        return nullptr;
    if (huge) madvise(memory, bytes, MADV_HUGEPAGE);
    private_blocks.insert(memory);
    return memory;
}

}  // namespace

std::size_t requested_alignment(const Info& hints) {
    const auto text = hints.find("mpi_minimum_memory_alignment");
    if (!text) return 1;
    const auto alignment = parse_integer(*text);
    if (!alignment || *alignment < 1 || !std::has_single_bit(static_cast<std::size_t>(*alignment)))
        Call::fail(MPI_ERR_INFO_VALUE, "mpi_minimum_memory_alignment is '{}'; it must be a power of two",
                   *text);
    return *alignment;
}

int alloc_mem(Count size, InfoHandle info, void* baseptr) noexcept {
    return enter("MPI_Alloc_mem", [&](Call&) {
        void*& result = Call::out(static_cast<void**>(baseptr), "baseptr");
        const auto bytes = static_cast<std::size_t>(Call::non_negative(size, "size", MPI_ERR_SIZE));
        const std::size_t alignment = requested_alignment(info_argument(info));
        void* memory = allocate_shared(bytes, alignment);
        if (!memory) memory = allocate_private(bytes, alignment);
        if (!memory) Call::fail(MPI_ERR_NO_MEM, "size is {}, and that much memory is not to be had", size);
        result = memory;
    });
}

int free_mem(void* base) noexcept {
    return enter("MPI_Free_mem", [&](Call&) {
        if (private_blocks.erase(base) != 0)
            std::free(base);
        else if (base && !free_shared(base))
            Call::fail(MPI_ERR_BASE, "base is {}; it must be live memory from MPI_Alloc_mem", base);
    });
}

}  // namespace hawser::api
