// A call's arguments as the checker reads them. The generator fills them in by the parameters' kinds and
// names, for the procedures in spec/checks.txt. Nothing here has been validated.
#pragma once

#include <array>

#include "api/constants.hpp"
#include "coll/procedure.hpp"

namespace hawser::api::checking {

enum class Role : std::uint8_t {
    other,
    send,
    synchronous_send,
    buffered_send,
    ready_send,
    receive,
    send_receive,
    matched_receive,
    start_requests,
    cancel_request,
    free_request,
    collective,
    creation,  // Of a communicator, window or file, by all members of `comm`.
    file_access,
    put,
    get,
    accumulate,
    fence,
    post,
    start_epoch,
    lock,
    flush,  // Completes one-sided accesses at both ends, as unlocking does too.
    flush_local,
    sync,
    attach,
    free_window,
};

// What MPI does with a buffer.
enum class Use : std::uint8_t { read, write, both };

// One buffer argument. A collective's may have a count, a displacement and a type for each block.
struct Data {
    const char* name = nullptr;  // Null if the procedure has no such argument.
    const void* address = nullptr;
    Use use = Use::read;
    Count count = 1;
    DatatypeHandle type{};
    Counts counts{};
    Counts displacements{};
    Handles<Kind::datatype> types{};
};

inline constexpr int every_rank = MPI_ANY_SOURCE;

struct Arguments {
    Role role = Role::other;
    coll::Procedure collective = coll::Procedure::unknown;
    bool persistent = false;
    std::array<Data, 3> data{};
    CommHandle comm{};
    WinHandle win{};
    OpHandle op{};
    GroupHandle group{};
    int dest = MPI_PROC_NULL;
    int source = MPI_PROC_NULL;
    int sendtag = 0;
    int recvtag = 0;
    int root = 0;

    int target_rank = every_rank;
    Count target_disp = 0;
    Count target_count = 1;
    DatatypeHandle target_datatype{};
    int lock_type = 0;
    int assertion = 0;
    const void* base = nullptr;
    Count size = 0;

    // Where the call reads or stores handles.
    RequestHandle* request = nullptr;
    int request_count = 1;
    CommHandle* comm_result = nullptr;
    DatatypeHandle* datatype_result = nullptr;
    WinHandle* win_result = nullptr;
    FileHandle* file_result = nullptr;
};

// While one lives, the next call that its thread enters takes its arguments.
struct Offer {
    Offer() { open = this; }
    Offer(Offer&&) = delete;
    ~Offer() { open = nullptr; }

    static inline thread_local const Offer* open = nullptr;
    Arguments arguments;
};

}  // namespace hawser::api::checking
