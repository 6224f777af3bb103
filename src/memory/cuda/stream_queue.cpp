#include "memory/cuda/stream_queue.hpp"

#include <array>
#include <climits>
#include <utility>

#include "memory/cuda/ptx.hpp"

namespace hawser::memory::cuda {

StreamQueue::StreamQueue(Calls& calls, Context context) : calls_(calls), context_(context) {
    const Current current(calls_, context_);
    calls_.check(calls_.create_stream(&stream_, stream_non_blocking), "create a stream");
}

void StreamQueue::copy(std::byte* to, const std::byte* from, std::size_t bytes) {
    const Current current(calls_, context_);
    const Status status = calls_.copy(pointer_to(to), pointer_to(from), bytes, stream_);
    if (status != Status::success)
        calls_.check(status,
                     fmt::format("copy {} bytes from {} to {}", bytes, fmt::ptr(from), fmt::ptr(to)).c_str());
}

bool StreamQueue::copy_2d(const Rows& rows) {
    const auto is_pitch = [&](std::int64_t pitch) {
        return std::cmp_greater_equal(pitch, rows.width) && pitch <= INT_MAX;
    };
    if (!is_pitch(rows.from_pitch) || !is_pitch(rows.to_pitch)) return false;
    const auto end = [](const void* start, std::size_t pitch) {
        return Copy2d::End{0, 0, MemoryType::unified, nullptr, pointer_to(start), nullptr, pitch};
    };
    const Copy2d shape{end(rows.from, rows.from_pitch), end(rows.to, rows.to_pitch), rows.width, rows.rows};
    const Current current(calls_, context_);
    const Status status = calls_.copy_2d(&shape, stream_);
    if (status == Status::invalid_value) return false;
    calls_.check(status, "copy a strided buffer");
    return true;
}

Event StreamQueue::take_event() {
    const std::lock_guard hold(mutex_);
    Event event = nullptr;
    if (!spare_events_.empty()) {
        event = spare_events_.back();
        spare_events_.pop_back();
        return event;
    }
    spare_events_.reserve(++events_made_);  // So that giving one back never allocates.
    calls_.check(calls_.create_event(&event, event_disable_timing), "create an event");
    return event;
}

Marker StreamQueue::mark() {
    const Current current(calls_, context_);
    CUevent_st* const event = take_event();
    calls_.check(calls_.record_event(event, stream_), "record an event");
    return static_cast<Marker>(reinterpret_cast<std::uintptr_t>(event));
}

bool StreamQueue::settle(Status (*ask)(Event), Marker marker) {
    auto* const event = reinterpret_cast<Event>(static_cast<std::uintptr_t>(marker));
    const Current current(calls_, context_);
    const Status status = ask(event);
    if (status == Status::not_ready) return false;
    calls_.check(status, "finish a copy");
    const std::lock_guard hold(mutex_);
    spare_events_.push_back(event);
    return true;
}

// Pinning ends with the context that did it, and a new context may be all that shows of that. Where it fails,
// copies still work, and the driver makes them at once.
void StreamQueue::pin(std::byte* start, std::size_t bytes, std::uint64_t& stamp) {
    if (const std::uint64_t now = calls_.contexts_seen; std::exchange(stamp, now) == now) return;
    const Current current(calls_, context_);
    calls_.register_host(start, bytes, register_portable);
}

Kernel StreamQueue::kernel_for(Arithmetic arithmetic) {
    const std::lock_guard hold(mutex_);
    const auto [entry, is_new] = kernels_.try_emplace({arithmetic.op, arithmetic.number}, Kernel::none);
    if (!is_new) return entry->second;
    const Current current(calls_, context_);
    Module module = nullptr;
    Function function = nullptr;
    if (calls_.load_module(&module, ptx_for(arithmetic).c_str()) != Status::success ||
        calls_.find_function(&function, module, kernel_name) != Status::success)
        return Kernel::none;
    return entry->second = static_cast<Kernel>(reinterpret_cast<std::uintptr_t>(function));
}

void StreamQueue::combine(Kernel kernel, const std::byte* left, const std::byte* right, std::byte* out,
                          std::size_t count) {
    constexpr unsigned threads = 256;
    const auto blocks = static_cast<unsigned>((count + threads - 1) / threads);
    std::array<void*, 4> parameters{&left, &right, &out, &count};
    const Current current(calls_, context_);
    calls_.check(calls_.launch(reinterpret_cast<Function>(static_cast<std::uintptr_t>(kernel)), blocks, 1, 1,
                               threads, 1, 1, 0, stream_, parameters.data(), nullptr),
                 "start a reduction");
}

}  // namespace hawser::memory::cuda
