// Sends memory without copying it: a pipe borrows its pages and passes them on to a socket.
// The kernel reads them until the far end has the bytes, so they must not change before then.
#pragma once

#include <cstddef>
#include <span>

#include "base/descriptor.hpp"

namespace hawser::transport::tcp {

// One for a process. While its pipe holds bytes for one socket, the others copy.
class Splicer {
public:
    // Whether send() is worth calling for this much, or must be called to go on where it stopped.
    bool serves(int socket, std::size_t bytes);
    // As send(2), but 0 if the caller should copy instead. After a part, pass the rest next time.
    long send(int socket, std::span<const std::byte> bytes);
    // Before the socket is closed.
    void forget(int socket);

private:
    bool open();
    void close();
    void give_up();

    Descriptor read_end_;
    Descriptor write_end_;
    bool refused_ = false;
    int socket_ = -1;
    std::size_t held_ = 0;
};

}  // namespace hawser::transport::tcp
