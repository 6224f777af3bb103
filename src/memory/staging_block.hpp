// Pinned host memory, through which bytes pass on their way to or from a device.
#pragma once

#include <memory>

#include "base/counters.hpp"
#include "base/mapping.hpp"
#include "base/settings.hpp"
#include "memory/driver.hpp"

namespace hawser::memory {

// The blocks belong to the process, as the driver does. `counters` may be null, and must stay until the next
// call.
void configure_staging(const Settings& settings, Counters* counters);
// For the counters that threads without the engine's lock add to.
void count(Counter counter, std::uint64_t amount = 1);

// Rows of the program's memory, `pitch` apart, and where in a block they lie, `packed_pitch` apart.
struct Region {
    std::byte* start;
    std::size_t width;
    std::size_t rows;
    std::int64_t pitch;
    std::size_t packed_offset;
    std::size_t packed_pitch;
};

// A block, and the copies that are filling or emptying it. Destroying it waits for those.
class StagingBlock {
public:
    static constexpr std::size_t capacity = 256 << 10;

    // Empty if the budget is spent.
    static StagingBlock take();
    // Ordinary memory beyond the budget, for work that would otherwise get nowhere. Its copies are slower.
    static StagingBlock overdraw(std::size_t bytes);

    StagingBlock() = default;
    StagingBlock(StagingBlock&& other) noexcept { swap(other); }
    StagingBlock& operator=(StagingBlock&& other) noexcept {
        swap(other);
        return *this;
    }
    ~StagingBlock();

    explicit operator bool() const { return data() != nullptr; }
    bool overdrawn() const { return overdraft_ != nullptr; }
    std::byte* data() const { return pinned_.mapping.start() ? pinned_.mapping.start() : overdraft_.get(); }

    // Starts to copy between the region and the block. Any part of the region may be the host's after all.
    void copy(const Region& region, Direction direction);
    // After the last copy().
    void submit();
    bool landed();
    void await();

    struct Pinned {
        Mapping mapping;
        std::uint64_t stamp = 0;  // See Queue::pin().
    };

private:
    void swap(StagingBlock& other) noexcept;
    void copy_row(std::byte* start, std::byte* packed, std::size_t bytes, Direction direction);
    Queue& use(Queue& queue);

    Pinned pinned_;
    std::unique_ptr<std::byte[]> overdraft_;
    Queue* queue_ = nullptr;  // Null unless it has copies under way.
    Marker marker_ = Marker::none;
};

}  // namespace hawser::memory
