// Slots that one peer writes small segments into, and that their owner polls. That spares the device a
// receive request and a completion. A device may write a slot's bytes in any order, so each has a sum.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <span>

namespace hawser::transport::verbs {

class Ring {
public:
    static constexpr std::size_t slots = 32;
    static constexpr std::size_t slot_bytes = 512;
    static constexpr std::size_t bytes = slots * slot_bytes;

    struct Slot {
        // Returns the part to write. The parts start with a Segment, and must fit.
        std::span<const std::byte> fill(std::initializer_list<std::span<const std::byte>> parts);

        std::uint64_t sum;  // Never 0 in a slot that is full.
        std::array<std::byte, slot_bytes - sizeof sum> contents;
    };

    // `count` is how many slots have gone before.
    static std::size_t offset_of(std::uint16_t count) { return count % slots * slot_bytes; }

    // If the whole segment with that serial has come, moves it to `copy` and returns it there.
    static std::span<const std::byte> take(std::byte* slot, std::uint32_t serial, Slot& copy);
};

}  // namespace hawser::transport::verbs
