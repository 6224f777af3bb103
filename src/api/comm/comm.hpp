// What an MPI_Comm stands for.
#pragma once

#include "api/attribute/attributes.hpp"
#include "api/diagnosis/collective_history.hpp"
#include "api/error/error_handler.hpp"
#include "api/session/session.hpp"
#include "api/types.hpp"
#include "base/info.hpp"
#include "comm/communicator.hpp"

namespace hawser::api {

// Requests hold references to it, so it may outlive its handle.
class Comm : public comm::Communicator {
public:
    using Communicator::Communicator;

    CommHandle handle;
    Ref<Counted> send_buffer;  // For buffered sends, if one is attached.
    Ref<ErrorHandler> error_handler;
    bool handler_was_set = false;
    Info hints;
    Attributes attributes;
    Ref<Session> session;  // Null in the world model.
    CollectiveHistory history;
    std::uint64_t checked_calls = 0;  // The collective calls that the checker has compared.
};

}  // namespace hawser::api
