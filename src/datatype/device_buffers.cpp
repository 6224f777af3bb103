#include "datatype/device_buffers.hpp"

#include "datatype/datatype.hpp"
#include "memory/discovery.hpp"

namespace hawser::datatype {

void copy_unlocked(Lock& lock, Buffer from, Buffer to, std::size_t bytes) {
    if (!from.on_device() && !to.on_device()) return copy(from, to, bytes);
    const TypeRef held_from = from.layout();
    const TypeRef held_to = to.layout();
    const Unlocked pause(lock);
    copy(from, to, bytes);
}

memory::Queue* queue_of(const Buffer& buffer) {
    if (!buffer.on_device() || buffer.layout()) return nullptr;
    const auto location = memory::loaded_driver()->locate(host_address(buffer), memory::Direction::to_device);
    return location && buffer.bytes <= location->bytes_to_end ? location->queue : nullptr;
}

void copy_within(memory::Queue& queue, const Buffer& from, const Buffer& to, std::size_t bytes) {
    queue.copy(host_address(to), host_address(from), bytes);
}

std::optional<memory::Export> export_buffer(const Buffer& buffer) {
    if (!queue_of(buffer)) return std::nullopt;
    return memory::loaded_driver()->export_memory(host_address(buffer));
}

}  // namespace hawser::datatype
