#include "base/result.hpp"

#include <cerrno>
#include <system_error>

namespace hawser {

Error system_error(const std::string& action) {
    const int cause = errno;
    return {cause == ENOMEM ? Fault::no_memory : Fault::system,
            action + ": " + std::generic_category().message(cause)};
}

}  // namespace hawser
