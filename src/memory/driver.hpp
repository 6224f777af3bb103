// What Hawser needs of a GPU's driver. Any thread may call any of it, with or without the engine's lock.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "memory/kind.hpp"

namespace hawser::memory {

enum class Direction : std::uint8_t { to_host, to_device };

// `rows` stretches of `width` bytes. Each end has a pitch, which is the distance from one row to the next.
struct Rows {
    std::byte* to;
    const std::byte* from;
    std::size_t width;
    std::size_t rows = 1;
    std::int64_t to_pitch = 0;
    std::int64_t from_pitch = 0;
};

// A point in a queue. It is the driver's event.
enum class Marker : std::uintptr_t { none };

// Device memory that a queue keeps for as long as anyone has this.
using Lease = std::shared_ptr<std::byte>;

// Lets another process of the host map an allocation. It travels in frames.
struct Export {
    std::array<std::byte, 64> handle;
    std::uint64_t id;  // No other allocation of the process ever has it.
    std::uint64_t start;
    std::uint64_t bytes;
    std::uint64_t offset;  // Of the address that it was made for.
};

// The reductions that devices have.
struct Arithmetic {
    enum class Operator : std::uint8_t { sum, product, minimum, maximum, bit_and, bit_or, bit_xor };
    enum class Number : std::uint8_t { int32, uint32, int64, uint64, float32, float64 };

    Operator op;
    Number number;
};
enum class Kernel : std::uintptr_t { none };

// Copies of one context in one direction, which run in order and end later. A failure ends the job.
class Queue {
public:
    virtual void copy(std::byte* to, const std::byte* from, std::size_t bytes) = 0;
    // False, having done nothing, if the driver takes no such shape in one copy.
    [[nodiscard]] virtual bool copy_2d(const Rows& rows) = 0;

    // After all the copies so far. A marker is used up once reached() has been true, or await() has returned.
    virtual Marker mark() = 0;
    virtual bool reached(Marker marker) = 0;
    virtual void await(Marker marker) = 0;

    // Pins host memory for all queues, if it can. `stamp` starts at 0, and says whether that is still needed.
    virtual void pin(std::byte* start, std::size_t bytes, std::uint64_t& stamp) = 0;

    // The start of another process's allocation, or null if this device cannot reach it. `owner` is any
    // number that tells the processes apart.
    virtual Lease map(std::uint64_t owner, const Export& exported) = 0;
    virtual Lease take_scratch(std::size_t bytes) = 0;

    // None, if the driver cannot compile it.
    virtual Kernel kernel_for(Arithmetic arithmetic) = 0;
    // out = left op right, in order with the copies. `out` may be exactly either input.
    virtual void combine(Kernel kernel, const std::byte* left, const std::byte* right, std::byte* out,
                         std::size_t count) = 0;

protected:
    ~Queue() = default;
};

// What copies to or from a device address need to know.
struct Location {
    Queue* queue;
    std::size_t bytes_to_end;  // Of its allocation, which no single copy may leave.
};

class Driver {
public:
    // False for one that is too old.
    virtual bool usable() const = 0;

    // The answers are never cached, since an address may be freed and allocated again as anything.
    virtual Kind kind_of(const void* address) = 0;
    // Nothing for the host's memory.
    virtual std::optional<Location> locate(const void* address, Direction direction) = 0;
    // Nothing for memory that cannot be shared.
    virtual std::optional<Export> export_memory(const void* address) = 0;

protected:
    ~Driver() = default;
};

// Ends the job for a copy that the driver has failed, as a bad address in the host's memory would.
[[noreturn]] void fail_copy(const std::string& reason);
void when_a_copy_fails(void (*end_job)(const std::string& reason));

}  // namespace hawser::memory
