// A member's own part of a window, and what it does there for origins that send frames.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <unordered_map>
#include <vector>

#include "rma/device_accesses.hpp"
#include "rma/replies.hpp"
#include "rma/section.hpp"

namespace hawser::rma {

class Exposure {
public:
    Exposure(Progress& progress, route::Router& router, Replies& replies)
        : router_(router), replies_(replies), device_(progress) {}

    // Until this, nothing is within range. `guard` is null if no other process maps the memory.
    void expose(std::byte* base, std::int64_t bytes, Guard* guard);
    void withdraw();

    // For a dynamic window. False if the memory overlaps what is attached, or was not attached.
    bool attach(const void* base, std::int64_t bytes);
    bool detach(const void* base);

    // Whether the section's bytes from `first` on, of which there are some, are all within range.
    bool covers(const Section& section, std::size_t first = 0) const;
    // Whether a reply has yet to read from the memory, or an access of a device's has yet to be done.
    bool in_use() const { return readers_ != 0 || !device_.idle(); }
    // Runs `work` once the frames so far have taken effect. In the host's memory they already have.
    template <typename Work>
    void in_turn(Work work) {
        device_.after_all(work);
    }

    // A dynamic window counts as a device's once any such memory has been attached. Copies then ask the
    // driver about each address.
    datatype::MemoryKind memory() const { return memory_; }

    // Null if the bytes are not all within range, or are on a device.
    std::byte* locate(std::int64_t offset, std::size_t bytes) const;
    void on_put(PeerId, const wire::Put& put, Payload payload);
    void on_layout(PeerId peer, const wire::Layout& layout, Payload payload);
    void on_change(PeerId peer, const wire::Change& change, Payload payload);
    void on_read(PeerId peer, const wire::Read& read, Payload none);

    // Whether a write of the origin's was out of range, since this was last asked.
    bool take_refusal(int origin);

private:
    struct OriginState {
        datatype::TypeRef layout;
        std::vector<std::byte> next_layout;
        bool refused = false;
    };

    bool attached(datatype::Wide low, datatype::Wide high) const;
    template <typename Header>
    std::optional<datatype::Buffer> resolve(PeerId peer, const Header& header, std::size_t bytes);
    void fetch(PeerId peer, const wire::Reply& reply, const Update& update, const datatype::Buffer& target,
               Payload operand, std::size_t bytes);

    std::byte* base_ = nullptr;
    std::int64_t bytes_ = 0;
    datatype::MemoryKind memory_{};
    Guard* guard_ = nullptr;
    route::Router& router_;
    Replies& replies_;
    std::map<std::int64_t, std::int64_t> attached_;  // From start to end.
    std::multiset<const void*> attached_empty_;
    std::unordered_map<int, OriginState> origins_;  // By rank, for those that need one.
    std::size_t readers_ = 0;
    DeviceAccesses device_;
};

}  // namespace hawser::rma
