// What the rest of api/ tells a profile. All run under the lock, and each costs one branch without one.
#pragma once

#include <cstddef>

#include "api/core/call.hpp"
#include "base/function_ref.hpp"
#include "group/peer.hpp"
#include "p2p/awaited.hpp"

namespace hawser::api::profile {

// With the engine, if the launcher asked for a profile.
void start(Engine& engine);
void stop();
// As the job is about to be ended.
void salvage() noexcept;

namespace detail {
[[gnu::cold, gnu::noinline]] void posted(int source, int tag);
[[gnu::cold, gnu::noinline]] void completed(const Call& call, const Comm* comm, const p2p::Outcome& outcome);
[[gnu::cold, gnu::noinline]] void completed_collective();
[[gnu::cold, gnu::noinline]] void unmet(FunctionRef<void(p2p::Awaited&)> describe);
[[gnu::cold, gnu::noinline]] void accessed(PeerId target, std::size_t bytes, bool only_reads);
}  // namespace detail

// The call has made a receive on its communicator, and does not wait for it.
inline void note_posted(int source, int tag) {
    if (runtime.recorder) [[unlikely]]
        detail::posted(source, tag);
}

// The call has completed a request, or found a message.
inline void note_completed(const Call& call, const Comm* comm, const p2p::Outcome& outcome) {
    if (runtime.recorder) [[unlikely]]
        detail::completed(call, comm, outcome);
}

// Before that, if the request was a collective's.
inline void note_collective() {
    if (runtime.recorder) [[unlikely]]
        detail::completed_collective();
}

// A poll has found nothing. `describe(Awaited&)` says what it lacked.
template <typename Describe>
[[gnu::always_inline]] inline void note_unmet(const Call& call, Describe&& describe) {
    if (call.timed()) [[unlikely]] {
        const auto copy = describe;  // So that only this path keeps it in memory.
        detail::unmet(copy);
    }
}

inline void note_access(const Group& group, int target, std::size_t bytes, bool only_reads) {
    if (runtime.recorder) [[unlikely]]
        detail::accessed(group[target], bytes, only_reads);
}

}  // namespace hawser::api::profile
