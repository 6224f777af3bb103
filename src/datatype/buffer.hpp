#pragma once

#include <cstddef>
#include <cstdint>

#include "base/copy.hpp"
#include "memory/kind.hpp"

namespace hawser::datatype {

class Datatype;

// Integer arithmetic, since `base` is null for MPI_BOTTOM.
inline std::byte* displaced(const void* base, std::int64_t displacement) {
    return reinterpret_cast<std::byte*>(reinterpret_cast<std::uintptr_t>(base) + displacement);
}

using MemoryKind = memory::Kind;

// Memory that a message is read from or written to, seen as its packed bytes. It owns nothing.
class Buffer {
public:
    static constexpr std::size_t shortest_by_lines = 1 << 10;

    Buffer() = default;
    // With `gaps`, elements of `type` begin at `base`. Otherwise the bytes follow one another from there.
    Buffer(const void* base, std::size_t length, const Datatype* type = nullptr, bool gaps = false,
           MemoryKind memory = MemoryKind::host)
        : bytes(length),
          base_(displaced(base, 0)),
          shape_(reinterpret_cast<std::uintptr_t>(type) | (gaps ? gaps_bit : 0) |
                 static_cast<std::uintptr_t>(memory)) {}

    // Whether it is one stretch of the host's memory, which is all that the short paths ask.
    bool plain() const { return (shape_ & flag_bits) == 0; }
    MemoryKind memory() const { return static_cast<MemoryKind>(shape_ & memory_bits); }
    bool on_device() const { return (shape_ & memory_bits) != 0; }
    // Null for the library's own bytes. The program may free it once the call that gave it has returned.
    const Datatype* type() const { return reinterpret_cast<const Datatype*>(shape_ & ~flag_bits); }
    // The type, if there are gaps. Copying needs it then, so work that outlives its call must retain it.
    const Datatype* layout() const { return (shape_ & gaps_bit) != 0 ? type() : nullptr; }

    Buffer first(std::size_t length) const { return slice(0, length); }
    // Where there are gaps, `offset` is a distance in memory, and not in the packed bytes.
    Buffer slice(std::int64_t offset, std::size_t length) const {
        Buffer part;
        part.bytes = length;
        part.base_ = displaced(base_, offset);
        part.shape_ = shape_;
        return part;
    }
    std::int64_t distance_to(const Buffer& other) const {
        return reinterpret_cast<std::intptr_t>(other.base_) - reinterpret_cast<std::intptr_t>(base_);
    }
    // Whether the two have the same packed bytes in the same memory, as far as the shorter goes.
    bool overlays(const Buffer& other) const { return base_ == other.base_ && layout() == other.layout(); }

    // On a device these two wait for the copy. staging.hpp has those that do not.
    void read(std::size_t offset, std::byte* to, std::size_t length) const {
        if (plain())
            copy_bytes(to, base_ + offset, length);
        else
            pack(shape_, base_, offset, to, length);
    }

    void write(std::size_t offset, const std::byte* from, std::size_t length) const {
        if (plain())
            copy_bytes(base_ + offset, from, length);
        else
            unpack(shape_, base_, offset, from, length);
    }

    // Like read() and write(), where another core has just used the memory at `to` or `from`.
    void give(std::size_t offset, std::byte* to, std::size_t length) const {
        if (plain() && length >= shortest_by_lines)
            copy_between_cores(to, base_ + offset, length);
        else
            read(offset, to, length);
    }
    void receive(std::size_t offset, const std::byte* from, std::size_t length) const {
        if (plain() && length >= shortest_by_lines)
            copy_between_cores(base_ + offset, from, length);
        else
            write(offset, from, length);
    }

    // Of a plain buffer. Only code that copies may ask, and tools/check_layers.py lists it.
    friend std::byte* host_address(const Buffer& buffer) { return buffer.base_; }

    std::size_t bytes = 0;

private:
    // These fit below a type's address, which keeps a buffer to three words.
    static constexpr std::uintptr_t memory_bits = 3;
    static constexpr std::uintptr_t gaps_bit = 4;
    static constexpr std::uintptr_t flag_bits = memory_bits | gaps_bit;

    // For a buffer that is not plain. They take its words, so that it can stay in registers.
    [[gnu::noinline]] static void pack(std::uintptr_t shape, std::byte* base, std::size_t offset,
                                       std::byte* to, std::size_t length);
    [[gnu::noinline]] static void unpack(std::uintptr_t shape, std::byte* base, std::size_t offset,
                                         const std::byte* from, std::size_t length);

    std::byte* base_ = nullptr;
    std::uintptr_t shape_ = 0;
};

// Copies the first `bytes` of one buffer's packed form to another's.
[[gnu::noinline]] void copy_with_gaps(const Buffer& from, const Buffer& to, std::size_t bytes);
inline void copy(const Buffer& from, const Buffer& to, std::size_t bytes) {
    from.plain() ? to.write(0, host_address(from), bytes) : copy_with_gaps(from, to, bytes);
}

}  // namespace hawser::datatype
