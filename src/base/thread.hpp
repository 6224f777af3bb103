#pragma once

#include <pthread.h>

#include "base/result.hpp"

namespace hawser {

// Starts a thread that takes no signal: those are the program's.
Result<pthread_t> start_thread(const char* name, void* (*main)(void*), void* argument);

template <auto Method, typename Owner>
Result<pthread_t> start_thread(const char* name, Owner& owner) {
    const auto main = [](void* self) -> void* {
        (static_cast<Owner*>(self)->*Method)();
        return nullptr;
    };
    return start_thread(name, main, &owner);
}

}  // namespace hawser
