// Streams, events and asynchronous copies. STAND_IN_DELAY_MICROSECONDS sets how late work is,
// STAND_IN_FORBID_WAITS ends a process that blocks on it, and STAND_IN_COPY_STATUS makes it fail with that
// code.
#include <cstdlib>
#include <thread>
#include <utility>

#include "memory/cuda/api.hpp"
#include "stand_in/state.hpp"

// NOLINTNEXTLINE(readability-identifier-naming): the driver's own name.
struct CUevent_st {
    unsigned long long context_id;
    CUstream_st* stream = nullptr;
    std::uint64_t position = 0;
};

namespace stand_in {
namespace {

using Clock = std::chrono::steady_clock;
using hawser::memory::cuda::Copy2d;

std::deque<CUstream_st> streams;
std::deque<CUevent_st> events;

Clock::duration delay() {
    static const char* const given = std::getenv("STAND_IN_DELAY_MICROSECONDS");
    return std::chrono::microseconds(given ? std::strtol(given, nullptr, 10) : 5);
}

void check_alive(const CUstream_st& stream) {
    if (stream.context->id != stream.context_id) misuse("a stream of a destroyed context was used");
}

void run_until(CUstream_st& stream, std::uint64_t position) {
    for (; stream.finished < position; ++stream.finished, stream.pending.pop_front())
        if (const int status = stream.pending.front().run(); stream.status == success) stream.status = status;
}

bool fits(Address start, std::size_t bytes) {
    const Allocation* const allocation = find_allocation(start);
    return !allocation || bytes <= allocation->start + allocation->bytes - start;
}

// A copy to or from pageable memory is over when its call returns.
int copy_rows(CUstream_st* stream, Address to, std::size_t to_pitch, Address from, std::size_t from_pitch,
              std::size_t width, std::size_t rows) {
    const auto held = lock();
    if (!fits(to, (rows - 1) * to_pitch + width) || !fits(from, (rows - 1) * from_pitch + width))
        return invalid_value;
    const bool pageable = !find_allocation(to) || !find_allocation(from);
    const int queued = enqueue(stream, [=] {
        if (!pageable && (!find_allocation(to) || !find_allocation(from)))
            misuse("memory was freed during a copy");
        int status = success;
        for (std::size_t row = 0; row < rows && status == success; ++row)
            status = copy_now(to + row * to_pitch, from + row * from_pitch, width);
        return status;
    });
    if (queued == success && pageable) run_until(*stream, stream->finished + stream->pending.size());
    return queued;
}

// When the event's work will be over, or nothing if it has been done.
std::optional<Clock::time_point> due_time(const CUevent_st& event) {
    const CUstream_st& stream = *event.stream;
    check_alive(stream);
    if (stream.finished >= event.position) return std::nullopt;
    return stream.pending[event.position - stream.finished - 1].due;
}

}  // namespace

int enqueue(CUstream_st* stream, std::function<int()> run) {
    check_alive(*stream);
    if (current_context() != stream->context) return invalid_context;
    stream->pending.push_back({Clock::now() + delay(), std::move(run)});
    return success;
}

// NOLINTBEGIN(readability-identifier-naming): the driver's own names.
extern "C" {

int cuStreamCreate(CUstream_st** stream, unsigned /*flags*/) {
    const auto held = lock();
    CUctx_st* const context = current_context();
    if (!context) return invalid_context;
    *stream = &streams.emplace_back(CUstream_st{context, context->id});
    if (const char* status = std::getenv("STAND_IN_COPY_STATUS"))
        (*stream)->status = static_cast<int>(std::strtol(status, nullptr, 10));
    return success;
}

int cuMemcpyAsync(Address to, Address from, std::size_t bytes, CUstream_st* stream) {
    return copy_rows(stream, to, 0, from, 0, bytes, 1);
}

int cuMemcpy2DAsync_v2(const Copy2d* copy, CUstream_st* stream) {
    if (copy->width > copy->from.pitch || copy->width > copy->to.pitch) return invalid_value;
    return copy_rows(stream, copy->to.address, copy->to.pitch, copy->from.address, copy->from.pitch,
                     copy->width, copy->height);
}

int cuEventCreate(CUevent_st** event, unsigned /*flags*/) {
    const auto held = lock();
    if (!current_context()) return invalid_context;
    *event = &events.emplace_back(CUevent_st{current_context()->id});
    return success;
}

int cuEventRecord(CUevent_st* event, CUstream_st* stream) {
    const auto held = lock();
    check_alive(*stream);
    if (event->context_id != stream->context_id) return invalid_handle;
    *event = {event->context_id, stream, stream->finished + stream->pending.size()};
    return success;
}

// Work is never over at the first asking.
int cuEventQuery(CUevent_st* event) {
    const auto held = lock();
    CUstream_st& stream = *event->stream;
    const std::uint64_t asked = std::exchange(stream.asked, stream.finished + stream.pending.size());
    if (const auto due = due_time(*event); due && (asked < event->position || Clock::now() < *due))
        return not_ready;
    run_until(*event->stream, event->position);
    return event->stream->status;
}

int cuEventSynchronize(CUevent_st* event) {
    static const bool forbidden = std::getenv("STAND_IN_FORBID_WAITS") != nullptr;
    auto held = lock();
    if (const auto due = due_time(*event)) {
        if (forbidden) misuse("a thread blocked on a copy");
        held.unlock();
        while (Clock::now() < *due) std::this_thread::yield();
        held.lock();
    }
    run_until(*event->stream, event->position);
    return event->stream->status;
}

}  // extern "C"
// NOLINTEND(readability-identifier-naming)

}  // namespace stand_in
