#include "transport/ofi/buffers.hpp"

#include <rdma/fi_errno.h>

#include "base/cpu.hpp"

namespace hawser::transport::ofi {

int Buffers::grow() {
    const std::size_t stride = rounded_up(capacity_, cache_line);
    const std::size_t bytes = rounded_up(per_slab_ * stride, page_bytes());
    Result<Mapping> mapping = Mapping::for_device(bytes);
    if (!mapping) return -FI_ENOMEM;
    Slab slab{std::move(*mapping), {}};
    if (const int result = registrar_({slab.memory.start(), bytes}, slab.region); result != 0) return result;
    void* registration = slab.region ? fi_mr_desc(slab.region.get()) : nullptr;
    std::byte* memory = slabs_.emplace_back(std::move(slab)).memory.start();
    for (std::size_t index = 0; index < per_slab_; ++index)
        give(all_.emplace_back(Buffer{{}, memory + index * stride, registration, 0, nullptr}));
    return 0;
}

void Buffers::deregister() {
    for (Slab& slab : slabs_) slab.region.reset();
}

Buffer& Buffers::take() {
    Buffer& warmest = *free_.back();
    free_.pop_back();
    return warmest;
}

}  // namespace hawser::transport::ofi
