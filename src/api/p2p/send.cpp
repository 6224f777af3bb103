// Sends of every mode: blocking, nonblocking and persistent. A ready send is a standard one.
#include "api/core/background.hpp"
#include "api/core/events.hpp"
#include "api/core/modules.hpp"
#include "api/core/operation.hpp"
#include "api/p2p/buffered.hpp"
#include "api/procedures.hpp"

namespace hawser::api {
namespace {

enum class Mode : std::uint8_t { standard, synchronous, buffered };

p2p::SendMode protocol_of(Mode mode) {
    return mode == Mode::synchronous ? p2p::SendMode::synchronous : p2p::SendMode::standard;
}

// True if the send is over already, with no need of a request.
[[gnu::always_inline]] inline bool complete_at_once(Mode mode, Comm& comm, const Address& address,
                                                    const datatype::Buffer& buffer) {
    if (mode == Mode::standard) return send_at_once(comm, address, buffer);
    if (mode == Mode::buffered) send_buffered(comm, address, buffer);
    return mode == Mode::buffered;
}

class SendOperation final : public Operation {
public:
    SendOperation(Mode mode, Comm* on, const Address& address, const datatype::Buffer& buffer,
                  Persistence persistence)
        : Operation(request_, on, persistence), mode_(mode), address_(address), buffer_(buffer) {}

    void start() override {
        const Progress::Burst burst(comm->messenger().services().progress);
        if (persistent && complete_at_once(mode_, *comm, address_, buffer_)) return finish_at_once(request_);
        advance_in_background(work_to_send(buffer_));
        start_send(*comm, request_, address_, buffer_, protocol_of(mode_));
    }

    void describe(p2p::Awaited& awaited) const override { awaited.add(request_); }

    void cancel() override {
        if (!done()) comm->messenger().cancel(request_);
    }

private:
    Mode mode_;
    Address address_;
    HeldBuffer buffer_;
    p2p::SendRequest request_;
};

// Every nonblocking send that was over at once gets a handle of its own to this one object.
Ref<Operation> completed_send;

[[gnu::noinline]] void send_and_wait(Mode mode, const Comm& comm, Address address, datatype::Buffer buffer) {
    const HeldBuffer held(buffer);
    p2p::Messenger& messenger = comm.messenger();
    p2p::SendRequest request;
    start_send(comm, request, address, buffer, protocol_of(mode));
    messenger.wait(request);
    report_outcome(request.outcome, nullptr);
    tell_followers(&observe::Observer::on_sent);
}

[[gnu::noinline]] void launch_send(Mode mode, Comm& comm, Address address, datatype::Buffer buffer,
                                   Persistence persistence, RequestHandle* request) {
    launch(make_ref<SendOperation>(mode, &comm, address, buffer, persistence), request);
}

template <Mode mode>
int blocking(const char* name, const void* buf, Count count, DatatypeHandle datatype, int dest, int tag,
             CommHandle comm) {
    return enter(name, [&](Call& call) {
        Comm& communicator = call.comm(comm);
        const datatype::Buffer buffer = peer_buffer(dest, buf, count, datatype);
        const Address address = destination(communicator, dest, tag);
        if (!complete_at_once(mode, communicator, address, buffer))
            send_and_wait(mode, communicator, address, buffer);
    });
}

template <Mode mode, Persistence persistence>
int send_with_request(const char* name, const void* buf, Count count, DatatypeHandle datatype, int dest,
                      int tag, CommHandle comm, RequestHandle* request) {
    return enter(name, [&](Call& call) {
        Comm& communicator = call.comm(comm);
        const datatype::Buffer buffer = peer_buffer(dest, buf, count, datatype);
        const Address address = destination(communicator, dest, tag);
        RequestHandle& result = Call::out(request, "request");
        runtime.handles.make_room();  // Once the message has gone, the call must not fail.
        const Progress::Burst burst(communicator.messenger().services().progress);
        if (persistence == Persistence::once && complete_at_once(mode, communicator, address, buffer))
            result = runtime.handles.add<Kind::request>(completed_send);
        else
            launch_send(mode, communicator, address, buffer, persistence, request);
    });
}

}  // namespace

void define_sends() {
    completed_send =
        make_ref<SendOperation>(Mode::standard, nullptr, Address{}, datatype::Buffer{}, Persistence::once);
}

void release_sends() {
    completed_send = {};
    drop_process_send_buffer();
}

[[gnu::flatten]] int send(const void* buf, Count count, DatatypeHandle datatype, int dest, int tag,
                          CommHandle comm) {
    return blocking<Mode::standard>("MPI_Send", buf, count, datatype, dest, tag, comm);
}

int rsend(const void* buf, Count count, DatatypeHandle datatype, int dest, int tag, CommHandle comm) {
    return blocking<Mode::standard>("MPI_Rsend", buf, count, datatype, dest, tag, comm);
}

int ssend(const void* buf, Count count, DatatypeHandle datatype, int dest, int tag, CommHandle comm) {
    return blocking<Mode::synchronous>("MPI_Ssend", buf, count, datatype, dest, tag, comm);
}

int bsend(const void* buf, Count count, DatatypeHandle datatype, int dest, int tag, CommHandle comm) {
    return blocking<Mode::buffered>("MPI_Bsend", buf, count, datatype, dest, tag, comm);
}

[[gnu::flatten]] int isend(const void* buf, Count count, DatatypeHandle datatype, int dest, int tag,
                           CommHandle comm, RequestHandle* request) {
    return send_with_request<Mode::standard, Persistence::once>("MPI_Isend", buf, count, datatype, dest, tag,
                                                                comm, request);
}

int irsend(const void* buf, Count count, DatatypeHandle datatype, int dest, int tag, CommHandle comm,
           RequestHandle* request) {
    return send_with_request<Mode::standard, Persistence::once>("MPI_Irsend", buf, count, datatype, dest, tag,
                                                                comm, request);
}

int issend(const void* buf, Count count, DatatypeHandle datatype, int dest, int tag, CommHandle comm,
           RequestHandle* request) {
    return send_with_request<Mode::synchronous, Persistence::once>("MPI_Issend", buf, count, datatype, dest,
                                                                   tag, comm, request);
}

int ibsend(const void* buf, Count count, DatatypeHandle datatype, int dest, int tag, CommHandle comm,
           RequestHandle* request) {
    return send_with_request<Mode::buffered, Persistence::once>("MPI_Ibsend", buf, count, datatype, dest, tag,
                                                                comm, request);
}

int send_init(const void* buf, Count count, DatatypeHandle datatype, int dest, int tag, CommHandle comm,
              RequestHandle* request) {
    return send_with_request<Mode::standard, Persistence::persistent>("MPI_Send_init", buf, count, datatype,
                                                                      dest, tag, comm, request);
}

int rsend_init(const void* buf, Count count, DatatypeHandle datatype, int dest, int tag, CommHandle comm,
               RequestHandle* request) {
    return send_with_request<Mode::standard, Persistence::persistent>("MPI_Rsend_init", buf, count, datatype,
                                                                      dest, tag, comm, request);
}

int ssend_init(const void* buf, Count count, DatatypeHandle datatype, int dest, int tag, CommHandle comm,
               RequestHandle* request) {
    return send_with_request<Mode::synchronous, Persistence::persistent>("MPI_Ssend_init", buf, count,
                                                                         datatype, dest, tag, comm, request);
}

int bsend_init(const void* buf, Count count, DatatypeHandle datatype, int dest, int tag, CommHandle comm,
               RequestHandle* request) {
    return send_with_request<Mode::buffered, Persistence::persistent>("MPI_Bsend_init", buf, count, datatype,
                                                                      dest, tag, comm, request);
}

}  // namespace hawser::api
