#pragma once

#include <memory>

namespace hawser::api {

// The process's one `T`, made on first use. It is never destroyed, since programs call MPI from
// exit handlers. The runtime's lock guards it.
template <typename T>
T& lasting() {
    static T* const object = std::make_unique<T>().release();
    return *object;
}

}  // namespace hawser::api
