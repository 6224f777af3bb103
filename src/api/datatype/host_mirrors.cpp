#include "api/datatype/host_mirrors.hpp"

#include "coll/schedule.hpp"
#include "engine/engine.hpp"

namespace hawser::api {

using datatype::Buffer;

HostMirrors::HostMirrors() : scratch_(Call::engine().collective_resources().scratch_pool()) {
    scratch_.use_blocks_only();
}

void HostMirrors::add(const Buffer& on_device, const Buffer& mirror, Use use) {
    pairs_.push_back({on_device, mirror, use, on_device.layout()});
}

Buffer HostMirrors::packed(const Buffer& buffer, Use use) {
    if (!buffer.on_device()) return buffer;
    const Buffer mirror(take(buffer.bytes), buffer.bytes);
    add(buffer, mirror, use);
    return mirror;
}

std::byte* HostMirrors::elements(const datatype::Datatype& type, const void* base, Count count, Use use) {
    const Buffer buffer = type.program_buffer(base, count);
    if (!buffer.on_device()) return datatype::displaced(base, 0);
    std::byte* const mirror = scratch_.take_elements(type, count);
    add(buffer, type.buffer(mirror, count), use);
    return mirror;
}

void HostMirrors::copy_in() const {
    for (const Pair& pair : pairs_)
        if (pair.use != Use::writes)
            copy_unlocked(runtime.lock, pair.on_device, pair.mirror, pair.mirror.bytes);
}

void HostMirrors::copy_out(std::size_t most_bytes) const {
    for (const Pair& pair : pairs_)
        if (pair.use != Use::reads)
            copy_unlocked(runtime.lock, pair.mirror, pair.on_device, std::min(most_bytes, pair.mirror.bytes));
}

void HostMirrors::copy_in(coll::Schedule& schedule) const {
    for (const Pair& pair : pairs_)
        if (pair.use != Use::writes) schedule.add_copy(pair.on_device, pair.mirror);
}

void HostMirrors::copy_out(coll::Schedule& schedule) {
    schedule.add_wait();
    for (const Pair& pair : pairs_)
        if (pair.use != Use::reads) schedule.add_copy(pair.mirror, pair.on_device);
    schedule.scratch().take_over(scratch_);
}

}  // namespace hawser::api
