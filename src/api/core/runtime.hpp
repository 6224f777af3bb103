// The process's one MPI state. Nothing below api/ has a global.
#pragma once

#include <pthread.h>

#include <atomic>
#include <cstdint>
#include <optional>

#include "api/core/handles.hpp"
#include "base/call_counter.hpp"
#include "base/lock.hpp"
#include "base/recycler.hpp"
#include "observe/poll.hpp"

namespace hawser {
class Engine;
namespace observe {
class Observers;
}
}  // namespace hawser

namespace hawser::api {

// Of the world model, as are the thread level and the main thread. Sessions change none of them.
enum class Phase : std::uint8_t { before_init, running, finalized };

namespace checking {
class Holds;
}

using observe::Poll;

struct Runtime {
    Lock lock;
    CallCounter* call_counter = &unwatched_call_counter;  // Or the one that the launcher sees.
    observe::Observers* observers = nullptr;              // Null unless one of them follows calls.
    Engine* engine = nullptr;                             // While the world model or a session needs it.
    std::atomic<Phase> phase{Phase::before_init};
    std::atomic<int> thread_level{0};
    std::atomic<pthread_t> main_thread{};
    observe::PollCountdowns poll_countdowns{};
    bool concurrent = true;  // Whether a thread may call MPI while another is in it.
    // While that is so: a thread that has made a call, and whether another has.
    std::optional<pthread_t> first_caller;
    bool several_callers = false;
    bool had_error = false;
    checking::Holds* holds = nullptr;  // Null without the `check` setting.
    CallCounter unwatched_call_counter;
    Recycler operation_memory;
    HandleTable handles;
};

[[gnu::visibility("hidden")]] extern constinit Runtime runtime;

}  // namespace hawser::api
