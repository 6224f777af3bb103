#pragma once

#include <cstdlib>
#include <string_view>

namespace hawser::job {

// Empty if it is not set.
inline std::string_view variable(const char* name) {
    const char* value = std::getenv(name);
    return value ? value : "";
}

}  // namespace hawser::job
