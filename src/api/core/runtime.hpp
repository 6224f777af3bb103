// The process's one MPI state. Nothing below api/ has a global.
#pragma once

#include <pthread.h>

#include <atomic>

#include "api/core/handles.hpp"
#include "base/lock.hpp"
#include "base/recycler.hpp"

namespace hawser {
class Engine;
}

namespace hawser::api {

// Of the world model, as are the thread level and the main thread. Sessions change none of them.
enum class Phase : std::uint8_t { before_init, running, finalized };

struct Runtime {
    Lock lock;
    Engine* engine = nullptr;  // While the world model or a session needs it.
    std::atomic<Phase> phase{Phase::before_init};
    std::atomic<int> thread_level{0};
    std::atomic<pthread_t> main_thread{};
    Recycler operation_memory;
    HandleTable handles;
};

[[gnu::visibility("hidden")]] extern constinit Runtime runtime;

}  // namespace hawser::api
