#pragma once

#include <list>
#include <map>
#include <mutex>
#include <vector>

#include "base/function_ref.hpp"
#include "memory/cuda/calls.hpp"

namespace hawser::memory::cuda {

// Its stream does not wait for the program's, so a kernel that is running holds up no message.
class StreamQueue final : public Queue {
public:
    StreamQueue(Calls& calls, Context context);

    void copy(std::byte* to, const std::byte* from, std::size_t bytes) override;
    bool copy_2d(const Rows& rows) override;
    Marker mark() override;
    bool reached(Marker marker) override { return settle(calls_.query_event, marker); }
    void await(Marker marker) override { settle(calls_.await_event, marker); }
    void pin(std::byte* start, std::size_t bytes, std::uint64_t& stamp) override;

    // In device_memory.cpp.
    Lease map(std::uint64_t owner, const Export& exported) override;
    Lease take_scratch(std::size_t bytes) override;

    Kernel kernel_for(Arithmetic arithmetic) override;
    void combine(Kernel kernel, const std::byte* left, const std::byte* right, std::byte* out,
                 std::size_t count) override;

private:
    // Memory that is kept for another use. It is idle while nobody else has its lease.
    struct Kept {
        bool idle() const { return lease.use_count() == 1; }

        Lease lease;
        std::size_t bytes;
        // For another process's allocation: whose it is, and its id and address there.
        std::uint64_t owner = 0;
        std::uint64_t id = 0;
        std::uint64_t start = 0;
    };

    Event take_event();
    bool settle(Status (*ask)(Event), Marker marker);
    static void drop_idle(std::list<Kept>& kept, Status (*release)(Pointer),
                          FunctionRef<bool(const Kept&)> unwanted);
    static void trim(std::list<Kept>& kept, Status (*release)(Pointer), std::size_t most_bytes);

    Calls& calls_;
    Context context_;
    Stream stream_ = nullptr;
    std::mutex mutex_;
    std::vector<Event> spare_events_;
    std::size_t events_made_ = 0;
    std::list<Kept> mappings_;  // In both, the most recently used is first.
    std::list<Kept> scratch_;
    std::map<std::pair<Arithmetic::Operator, Arithmetic::Number>, Kernel> kernels_;
};

}  // namespace hawser::memory::cuda
