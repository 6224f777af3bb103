#include "memory/staging_block.hpp"

#include <algorithm>
#include <cstring>
#include <mutex>
#include <utility>
#include <vector>

#include "memory/discovery.hpp"

namespace hawser::memory {
namespace {

// It keeps every block that it has made, since unpinning one would wait for the device's kernels.
struct StagingPool {
    std::mutex mutex;
    std::vector<StagingBlock::Pinned> idle;
    std::size_t made = 0;
    std::size_t most = 0;
    Counters* counters = nullptr;
};

StagingPool& staging_pool() {
    // Never destroyed, since programs call MPI from exit handlers.
    static StagingPool* const pool = std::make_unique<StagingPool>().release();
    return *pool;
}

}  // namespace

void configure_staging(const Settings& settings, Counters* counters) {
    StagingPool& pool = staging_pool();
    const std::lock_guard hold(pool.mutex);
    pool.most = settings.gpu_staging_memory / StagingBlock::capacity;
    pool.counters = counters;
}

void count(Counter counter, std::uint64_t amount) {
    StagingPool& pool = staging_pool();
    const std::lock_guard hold(pool.mutex);
    if (pool.counters) pool.counters->add(counter, amount);
}

StagingBlock StagingBlock::take() {
    StagingPool& pool = staging_pool();
    StagingBlock block;
    const std::lock_guard hold(pool.mutex);
    if (!pool.idle.empty()) {
        block.pinned_ = std::move(pool.idle.back());
        pool.idle.pop_back();
    } else if (pool.made < pool.most) {
        pool.idle.reserve(pool.made + 1);  // So that giving one back never allocates.
        Result<Mapping> mapping = Mapping::for_device(capacity);
        if (!mapping) return block;
        block.pinned_.mapping = std::move(*mapping);
        ++pool.made;
    }
    return block;
}

StagingBlock StagingBlock::overdraw(std::size_t bytes) {
    StagingBlock block;
    block.overdraft_ = std::make_unique_for_overwrite<std::byte[]>(bytes);
    count(Counter::gpu_staging_shortages);
    return block;
}

StagingBlock::~StagingBlock() {
    await();
    if (!pinned_.mapping.start()) return;
    StagingPool& pool = staging_pool();
    const std::lock_guard hold(pool.mutex);
    pool.idle.push_back(std::move(pinned_));
}

void StagingBlock::swap(StagingBlock& other) noexcept {
    std::swap(pinned_, other.pinned_);
    std::swap(overdraft_, other.overdraft_);
    std::swap(queue_, other.queue_);
    std::swap(marker_, other.marker_);
}

// A block follows one queue at a time. Only a datatype that spans contexts has it wait here.
Queue& StagingBlock::use(Queue& queue) {
    if (queue_ == &queue) return queue;
    await();
    if (!overdrawn()) queue.pin(data(), capacity, pinned_.stamp);
    return *(queue_ = &queue);
}

void StagingBlock::copy_row(std::byte* start, std::byte* packed, std::size_t bytes, Direction direction) {
    const bool to_host = direction == Direction::to_host;
    while (bytes != 0) {
        const std::optional<Location> location = loaded_driver()->locate(start, direction);
        const std::size_t part = location ? std::min(bytes, location->bytes_to_end) : bytes;
        if (location)
            use(*location->queue).copy(to_host ? packed : start, to_host ? start : packed, part);
        else
            std::memcpy(to_host ? packed : start, to_host ? start : packed, part);
        start += part;
        packed += part;
        bytes -= part;
    }
}

void StagingBlock::copy(const Region& region, Direction direction) {
    const auto& [start, width, rows, pitch, packed_offset, packed_pitch] = region;
    std::byte* const packed = data() + packed_offset;
    if (rows > 1 && pitch > 0) {
        const auto spacing = static_cast<std::int64_t>(packed_pitch);
        const std::optional<Location> location = loaded_driver()->locate(start, direction);
        if (location && (rows - 1) * pitch + width <= location->bytes_to_end &&
            use(*location->queue)
                .copy_2d(direction == Direction::to_host ? Rows{packed, start, width, rows, spacing, pitch}
                                                         : Rows{start, packed, width, rows, pitch, spacing}))
            return;
    }
    for (std::size_t row = 0; row < rows; ++row)
        copy_row(start + static_cast<std::int64_t>(row) * pitch, packed + row * packed_pitch, width,
                 direction);
}

void StagingBlock::submit() {
    if (queue_ && marker_ == Marker::none) marker_ = queue_->mark();
}

bool StagingBlock::landed() {
    if (queue_ && !queue_->reached(marker_)) return false;
    queue_ = nullptr;
    marker_ = Marker::none;
    return true;
}

void StagingBlock::await() {
    submit();
    if (queue_) std::exchange(queue_, nullptr)->await(std::exchange(marker_, Marker::none));
}

}  // namespace hawser::memory
