// The kernel pins each page that it copies between processes, which takes as long as the copy unless the
// pages are huge. So memory that is sent or received again and again is moved onto huge pages.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <unordered_map>

namespace hawser::transport::shm {

class HotPages {
public:
    explicit HotPages(bool wanted) {
        if (!wanted) allowed_ = false;
    }

    void note_use(std::span<const std::byte> memory);

private:
    // By then the pinning has cost about what the move does.
    static constexpr std::uint64_t first_threshold = 32 << 20;

    struct Region {
        std::uint64_t used_bytes = 0;
        std::uint64_t threshold = first_threshold;
    };

    std::unordered_map<std::uintptr_t, Region> regions_;  // By start.
    std::optional<bool> allowed_;
};

}  // namespace hawser::transport::shm
