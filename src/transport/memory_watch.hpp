// Hears from the kernel, by userfaultfd, when memory is unmapped, moved or discarded.
//
// Such a call waits until its event has been read. So the reading is done by a thread that never
// takes the engine's lock and never frees memory.
#pragma once

#include <pthread.h>

#include <array>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "base/descriptor.hpp"
#include "base/function_ref.hpp"

namespace hawser::transport {

struct Extent {
    std::size_t bytes() const { return end - begin; }
    bool covers(const Extent& other) const { return begin <= other.begin && other.end <= end; }
    bool overlaps(const Extent& other) const { return begin < other.end && other.begin < end; }

    std::uintptr_t begin;
    std::uintptr_t end;
};

// Whether no part of it is a shared mapping. The kernel may miss a device's writes to a file's pinned pages.
bool is_private_memory(const Extent& pages);

class MemoryWatch {
public:
    // Null where the kernel will not report.
    static std::unique_ptr<MemoryWatch> start();
    MemoryWatch(Descriptor reports, Descriptor stop) : reports_(std::move(reports)), stop_(std::move(stop)) {}
    ~MemoryWatch();

    // False unless it is all private, anonymous memory. Other kinds can lose their pages unreported.
    [[nodiscard]] bool watch(const Extent& pages);

    // Passes on every change that has been reported. If another may be under way, `page` counts as
    // changed: a thread can map an address again before the one that unmapped it has been heard.
    void collect(const Extent& page, FunctionRef<void(const Extent&)> on_change);

private:
    struct Change {
        Extent extent;
        bool still_mapped;
    };
    struct Changes {
        void add(const Change& change);

        std::array<Change, 64> items;
        std::size_t count = 0;
    };

    bool subscribe(const Extent& mapping) const;
    void listen();

    Descriptor reports_;
    Descriptor stop_;
    std::optional<pthread_t> thread_;
    std::vector<Extent> watched_;
    // Mappings that could not be watched. Nothing reports their end, so they are forgotten now and then.
    std::vector<Extent> refused_;
    unsigned misses_ = 0;
    std::mutex mutex_;  // Held from reading an event until it is in `changes_`.
    Changes changes_;
};

}  // namespace hawser::transport
