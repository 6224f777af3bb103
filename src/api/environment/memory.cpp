#include "api/environment/memory.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <unordered_set>

#include "api/core/call.hpp"
#include "api/info/info_object.hpp"
#include "api/procedures.hpp"
#include "base/cpu.hpp"
#include "base/text.hpp"

namespace hawser::api {
namespace {

constexpr std::size_t huge_page = 2 << 20;

std::unordered_set<void*> allocations;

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
        // The kernel copies between processes much faster from huge pages.
        const bool huge = bytes >= huge_page;
        const std::size_t alignment =
            std::max(requested_alignment(info_argument(info)), huge ? huge_page : cache_line);
        void* memory = nullptr;
        if (posix_memalign(&memory, alignment, std::max<std::size_t>(bytes, 1)) != 0)
            Call::fail(MPI_ERR_NO_MEM, "size is {}, and that much memory is not to be had", size);
        if (huge) madvise(memory, bytes, MADV_HUGEPAGE);
        allocations.insert(memory);
        result = memory;
    });
}

int free_mem(void* base) noexcept {
    return enter("MPI_Free_mem", [&](Call&) {
        if (base && allocations.erase(base) == 0)
            Call::fail(MPI_ERR_BASE, "base is {}; it must be live memory from MPI_Alloc_mem", base);
        std::free(base);
    });
}

}  // namespace hawser::api
