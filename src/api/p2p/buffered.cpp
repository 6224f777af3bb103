// The buffers that a program attaches for its buffered sends: to the process, a session or a communicator.
#include "api/p2p/buffered.hpp"

#include "api/core/background.hpp"
#include "api/core/operation.hpp"
#include "api/procedures.hpp"
#include "engine/engine.hpp"
#include "p2p/buffered.hpp"

namespace hawser::api {
namespace {

class AttachedBuffer final : public p2p::SendBuffer {
public:
    AttachedBuffer(void* attached, std::size_t size)
        : SendBuffer(attached == MPI_BUFFER_AUTOMATIC ? SIZE_MAX : size), address(attached), capacity(size) {}

    void* const address;
    const std::size_t capacity;
};

Ref<Counted> process_buffer;

AttachedBuffer* held_in(const Ref<Counted>& slot) { return static_cast<AttachedBuffer*>(slot.get()); }

class Flush final : public Operation {
public:
    Flush(Comm* on, AttachedBuffer* buffer) : Operation(flush_, on, Persistence::once), flush_(buffer) {}

    void start() override { flush_.start(); }
    void describe(p2p::Awaited& awaited) const override { flush_.describe(awaited); }

private:
    p2p::SendBuffer::Flush flush_;
};

Ref<Counted>& process_slot() {
    Call::engine();
    return process_buffer;
}

const Ref<Counted>& slot_for(const Comm& comm) {
    if (comm.send_buffer) return comm.send_buffer;
    return comm.session && comm.session->send_buffer ? comm.session->send_buffer : process_buffer;
}

void attach(Ref<Counted>& slot, void* buffer, Count size) {
    if (slot) Call::fail(MPI_ERR_BUFFER, "a buffer is attached already; detach it first");
    if (buffer == MPI_BUFFER_AUTOMATIC) size = 0;
    Call::non_negative(size, "size", MPI_ERR_ARG);
    if (!buffer && size != 0) Call::fail(MPI_ERR_BUFFER, "buffer is a null pointer");
    slot = make_ref<AttachedBuffer>(buffer, size);
}

void flush(const Ref<Counted>& slot) {
    Flush operation(nullptr, held_in(slot));
    operation.start();
    operation.await();
}

void detach_buffer(Ref<Counted>& slot, void* buffer_addr, Count* size) {
    void*& address = Call::out(static_cast<void**>(buffer_addr), "buffer_addr");
    Count& bytes = Call::out(size, "size");
    const Ref<Counted> detached = std::exchange(slot, {});
    flush(detached);
    address = detached ? held_in(detached)->address : nullptr;
    bytes = detached ? static_cast<Count>(held_in(detached)->capacity) : 0;
}

void require_room(const AttachedBuffer& budget, std::size_t bytes) {
    // Copies that are being read right now are about to make room.
    if (budget.room() < bytes) Call::engine().progress().step();
    if (budget.room() < bytes)
        Call::fail(MPI_ERR_BUFFER, "the message has {} bytes; the attached buffer has room for {} of its {}",
                   bytes, budget.room(), budget.capacity);
}

}  // namespace

void send_buffered(Comm& comm, const Address& address, const datatype::Buffer& buffer) {
    if (comm.revoked()) fail_with(comm.refusal(Lane::user).outcome());
    if (address.peer == PeerId::none) return;
    const Ref<AttachedBuffer> budget = held_in(slot_for(comm));
    if (!budget) Call::fail(MPI_ERR_BUFFER, "no buffer is attached; see MPI_Buffer_attach");
    require_room(*budget, buffer.bytes);
    if (send_at_once(comm, address, buffer)) return;
    advance_in_background(buffer.bytes);
    const Ref<Comm> held = &comm;
    datatype::PackedCopy copy(buffer, runtime.lock);
    require_room(*budget, buffer.bytes);  // Another thread may have taken it during a copy from a device.
    budget->send(comm.messenger(), detached_requests(), address, std::move(copy));
}

void release_send_buffer(Ref<Counted>& slot) { flush(std::exchange(slot, {})); }

void drop_process_send_buffer() { process_buffer = {}; }

int buffer_attach(void* buffer, Count size) {
    return enter("MPI_Buffer_attach", [&](Call&) { attach(process_slot(), buffer, size); });
}

int buffer_detach(void* buffer_addr, Count* size) {
    return enter("MPI_Buffer_detach", [&](Call&) { detach_buffer(process_slot(), buffer_addr, size); });
}

int buffer_flush() {
    return enter("MPI_Buffer_flush", [&](Call&) { flush(process_slot()); });
}

int buffer_iflush(RequestHandle* request) {
    return enter("MPI_Buffer_iflush",
                 [&](Call&) { launch(make_ref<Flush>(nullptr, held_in(process_slot())), request); });
}

int comm_attach_buffer(CommHandle comm, void* buffer, Count size) {
    return enter("MPI_Comm_attach_buffer",
                 [&](Call& call) { attach(call.comm(comm).send_buffer, buffer, size); });
}

int comm_detach_buffer(CommHandle comm, void* buffer_addr, Count* size) {
    return enter("MPI_Comm_detach_buffer",
                 [&](Call& call) { detach_buffer(call.comm(comm).send_buffer, buffer_addr, size); });
}

int comm_flush_buffer(CommHandle comm) {
    return enter("MPI_Comm_flush_buffer", [&](Call& call) { flush(call.comm(comm).send_buffer); });
}

int comm_iflush_buffer(CommHandle comm, RequestHandle* request) {
    return enter("MPI_Comm_iflush_buffer", [&](Call& call) {
        Comm& communicator = call.comm(comm);
        launch(make_ref<Flush>(&communicator, held_in(communicator.send_buffer)), request);
    });
}

int session_attach_buffer(SessionHandle session, void* buffer, Count size) {
    return enter_session("MPI_Session_attach_buffer", session,
                         [&](Session& found) { attach(found.send_buffer, buffer, size); });
}

int session_detach_buffer(SessionHandle session, void* buffer_addr, Count* size) {
    return enter_session("MPI_Session_detach_buffer", session,
                         [&](Session& found) { detach_buffer(found.send_buffer, buffer_addr, size); });
}

int session_flush_buffer(SessionHandle session) {
    return enter_session("MPI_Session_flush_buffer", session,
                         [&](Session& found) { flush(found.send_buffer); });
}

int session_iflush_buffer(SessionHandle session, RequestHandle* request) {
    return enter_session("MPI_Session_iflush_buffer", session, [&](Session& found) {
        launch(make_ref<Flush>(nullptr, held_in(found.send_buffer)), request);
    });
}

}  // namespace hawser::api
