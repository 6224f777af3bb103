#pragma once

#include <vector>

#include "api/core/call.hpp"
#include "coll/scratch.hpp"
#include "datatype/datatype.hpp"
#include "datatype/device_buffers.hpp"

namespace hawser::coll {
class Schedule;
}

namespace hawser::api {

// Stand-ins in the host's memory for device buffers, for work that only the processor can do: a reduction, a
// collective in shared slots, or a conversion. Each function gives a buffer of the host's back as it is.
class HostMirrors {
public:
    // What the work does with a buffer.
    enum class Use : std::uint8_t { reads, writes, updates };

    HostMirrors();
    HostMirrors(HostMirrors&&) = delete;
    ~HostMirrors() { release(); }
    // Gives up all mirrors so far, and takes no more.
    void release() {
        pairs_.clear();
        scratch_.clear();
    }

    // A mirror without gaps.
    datatype::Buffer packed(const datatype::Buffer& buffer, Use use);
    // A mirror in the type's own layout, which is what the program's functions expect.
    std::byte* elements(const datatype::Datatype& type, const void* base, Count count, Use use);
    // Room for the caller to name mirrors in, with add().
    std::byte* take(std::size_t bytes) { return scratch_.take(bytes); }
    void add(const datatype::Buffer& on_device, const datatype::Buffer& mirror, Use use);

    // Before and after the work. They let go of the lock. Only the first `most_bytes` of each are written.
    void copy_in() const;
    void copy_out(std::size_t most_bytes = SIZE_MAX) const;
    // The same as steps of a schedule. With the second, the schedule takes over the memory.
    void copy_in(coll::Schedule& schedule) const;
    void copy_out(coll::Schedule& schedule);

private:
    struct Pair {
        datatype::Buffer on_device;
        datatype::Buffer mirror;
        Use use;
        datatype::TypeRef layout;
    };

    coll::Scratch scratch_;
    std::vector<Pair> pairs_;
};

}  // namespace hawser::api
