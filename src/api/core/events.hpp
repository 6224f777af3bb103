// How a call tells observers what it does: observe/observer.hpp says what each event means. While no observer
// follows calls, each of these costs one branch.
#pragma once

#include <cstddef>

#include "api/comm/comm.hpp"
#include "api/core/call.hpp"
#include "observe/observer.hpp"

namespace hawser::api {

inline observe::CallInfo info_of(const Call& call) {
    return {&call, call.name(), runtime.handles.find(call.comm_handle()), call.observed(), call.failed()};
}

namespace detail {
[[gnu::cold, gnu::noinline]] void posted(const Call& call, int source, int tag);
[[gnu::cold, gnu::noinline]] void completed(const Call& call, const Comm* comm, const p2p::Outcome& outcome);
[[gnu::cold, gnu::noinline]] void request_over(const Call& call, RequestHandle request);
[[gnu::cold, gnu::noinline]] void collective_completed();
[[gnu::cold, gnu::noinline]] void unmet(p2p::Observer::Description describe);
[[gnu::cold, gnu::noinline]] void accessed(PeerId target, std::size_t bytes, bool only_reads);
}  // namespace detail

inline void note_posted(const Call& call, int source, int tag) {
    if (runtime.observers) [[unlikely]]
        detail::posted(call, source, tag);
}

inline void note_completed(const Call& call, const Comm* comm, const p2p::Outcome& outcome) {
    if (runtime.observers) [[unlikely]]
        detail::completed(call, comm, outcome);
}

inline void note_completed(const Call& call, const Comm* comm, const p2p::Outcome& outcome,
                           const RequestHandle& request) {
    if (runtime.observers) [[unlikely]] {
        detail::request_over(call, request);
        detail::completed(call, comm, outcome);
    }
}

inline void note_request_failed(const Call& call, RequestHandle request) {
    if (runtime.observers) detail::request_over(call, request);
}

// For the events that are not on any short path.
template <typename Event, typename... Arguments>
void tell_followers(Event event, const Arguments&... arguments) {
    if (runtime.observers) [[unlikely]]
        runtime.observers->tell_followers(event, arguments...);
}

inline void note_collective_completed() {
    if (runtime.observers) [[unlikely]]
        detail::collective_completed();
}

template <typename Describe>
[[gnu::always_inline]] inline void note_unmet(const Call& call, Describe&& describe) {
    if (call.observed()) [[unlikely]] {
        const auto copy = describe;  // So that only this path keeps it in memory.
        detail::unmet(copy);
    }
}

inline void note_access(const Group& group, int target, std::size_t bytes, bool only_reads) {
    if (runtime.observers) [[unlikely]]
        detail::accessed(group[target], bytes, only_reads);
}

}  // namespace hawser::api
