#pragma once

#include "api/p2p/arguments.hpp"

namespace hawser::api {

// Copies the message and starts it, or fails with MPI_ERR_BUFFER if the attached buffer has no room.
[[gnu::noinline]] void send_buffered(Comm& comm, const Address& address, const datatype::Buffer& buffer);

// Detaches a buffer, if there is one, and waits for its messages.
void release_send_buffer(Ref<Counted>& slot);

void drop_process_send_buffer();

}  // namespace hawser::api
