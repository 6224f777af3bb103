#pragma once

#include "api/p2p/arguments.hpp"

namespace hawser::api {

// Copies the message and starts it, or fails with MPI_ERR_BUFFER if the attached buffer has no room.
[[gnu::noinline]] void send_buffered(Comm& comm, const Address& address, const datatype::Buffer& buffer);

void drop_process_send_buffer();

}  // namespace hawser::api
