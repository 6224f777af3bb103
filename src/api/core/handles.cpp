#include "api/core/handles.hpp"

#include <memory>
#include <new>

namespace hawser::api {

void HandleTable::grow() {
    do {
        if (chunk_count_ == chunks_.size()) throw std::bad_alloc();
        const std::uint32_t first = chunk_count_ * chunk_slots;
        Slot* chunk = std::make_unique<Slot[]>(chunk_slots).release();
        chunks_[chunk_count_++] = chunk;
        for (std::uint32_t i = chunk_slots; i-- > 0;) {
            chunk[i].bits = first + i;
            if (first != 0) chunk[i].next_free = std::exchange(first_free_, first + i);
        }
    } while (first_free_ == 0);
}

std::vector<Ref<Counted>> HandleTable::objects(Kind kind) {
    std::vector<Ref<Counted>> found;
    for (std::uint32_t index = 0; index < chunk_count_ * chunk_slots; ++index)
        if (at(index).kind == kind) found.emplace_back(at(index).object);
    return found;
}

void HandleTable::clear(Kind kind) {
    for (std::uint32_t index = 0; index < chunk_count_ * chunk_slots; ++index)
        if (at(index).kind == kind) vacate(at(index));
}

std::vector<std::uint32_t> HandleTable::live(Kind kind) {
    std::vector<std::uint32_t> found;
    for (std::uint32_t index = 0; index < chunk_count_ * chunk_slots; ++index)
        if (at(index).kind == kind) found.push_back(at(index).bits);
    return found;
}

}  // namespace hawser::api
