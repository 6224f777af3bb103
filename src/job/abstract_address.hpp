#pragma once

#include <sys/socket.h>
#include <sys/un.h>

#include <cstddef>
#include <string_view>

namespace hawser::job {

// The address of a Unix socket that has no file, and so needs no folder and leaves nothing behind.
class AbstractAddress {
public:
    explicit AbstractAddress(std::string_view name)
        : name_length_(name.copy(address_.sun_path + 1, sizeof address_.sun_path - 1)) {}

    const sockaddr* get() const { return reinterpret_cast<const sockaddr*>(&address_); }
    socklen_t size() const { return offsetof(sockaddr_un, sun_path) + 1 + name_length_; }

private:
    sockaddr_un address_{AF_UNIX, {}};
    std::size_t name_length_;
};

}  // namespace hawser::job
