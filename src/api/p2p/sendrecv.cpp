#include "api/core/background.hpp"
#include "api/core/events.hpp"
#include "api/core/operation.hpp"
#include "api/p2p/arguments.hpp"
#include "api/procedures.hpp"
#include "datatype/packed_copy.hpp"

namespace hawser::api {
namespace {

// A send and a receive that end as one, with the receive's status.
class SendReceive final : public Operation {
public:
    SendReceive(Comm& on, const datatype::Buffer& sent, int dest, int sendtag,
                const datatype::Buffer& received, int source, int recvtag)
        : Operation(both_, &on, Persistence::once),
          address_(destination(on, dest, sendtag, "sendtag")),
          pattern_(origin(on, source, recvtag, "recvtag")),
          sent_(sent),
          received_(received) {}

    void start() override {
        both_.begin();
        send_.on_done = receive_.on_done = decltype(send_.on_done)::to<&SendReceive::on_half_done>(*this);
        if (send_at_once(*comm, address_, sent_)) {
            --unfinished_;
        } else {
            if (sent_.overlays(received_) && pattern_.source != MPI_PROC_NULL)
                copy_ = datatype::PackedCopy(sent_, runtime.lock);
            start_send(*comm, send_, address_, copy_.buffer().bytes != 0 ? copy_.buffer() : sent_);
        }
        whole_or_fatal([&] { start_receive(*comm, receive_, pattern_, received_); });
        give_up_if_unsent();
    }

    void describe(p2p::Awaited& awaited) const override {
        awaited.add(send_);
        awaited.add(receive_, &comm->peers().group());
    }

    bool interrupted() const override { return receive_.linked() && obstacle_to(*comm, pattern_); }

    // Half of it may be over, so it is left to complete, as the standard allows.
    void cancel() override {}

    void run(const Call& call, Status* status) {
        start();
        while (!both_.done()) {
            comm->messenger().wait_until([&] { return both_.done() || interrupted(); },
                                         [&](p2p::Awaited& awaited) { describe(awaited); });
            if (!both_.done()) give_up_receive(*comm, receive_);
        }
        report_outcome(both_.outcome, status);
        note_completed(call, comm.get(), both_.outcome);
    }

private:
    void on_half_done(p2p::Request&) {
        if (--unfinished_ == 0)
            finish_at_once(both_, send_.outcome.fault == Fault::none ? receive_.outcome : send_.outcome);
        else
            give_up_if_unsent();
    }

    // What the receive awaits may be the answer to what could not be sent.
    void give_up_if_unsent() {
        if (send_.outcome.fault != Fault::none) comm->messenger().cancel(receive_);
    }

    Address address_;
    Pattern pattern_;
    HeldBuffer sent_;
    HeldBuffer received_;
    datatype::PackedCopy copy_;  // Of what is sent, when the receive is to replace it.
    p2p::SendRequest send_;
    p2p::ReceiveRequest receive_;
    p2p::Request both_;
    int unfinished_ = 2;
};

}  // namespace

[[gnu::flatten]] int sendrecv(const void* sendbuf, Count sendcount, DatatypeHandle sendtype, int dest,
                              int sendtag, void* recvbuf, Count recvcount, DatatypeHandle recvtype,
                              int source, int recvtag, CommHandle comm, Status* status) {
    return enter("MPI_Sendrecv", [&](Call& call) {
        Comm& communicator = call.comm(comm);
        const datatype::Buffer sent = peer_buffer(dest, sendbuf, sendcount, sendtype, send_names);
        const datatype::Buffer received = peer_buffer(source, recvbuf, recvcount, recvtype, receive_names);
        SendReceive(communicator, sent, dest, sendtag, received, source, recvtag).run(call, status);
    });
}

int sendrecv_replace(void* buf, Count count, DatatypeHandle datatype, int dest, int sendtag, int source,
                     int recvtag, CommHandle comm, Status* status) {
    return enter("MPI_Sendrecv_replace", [&](Call& call) {
        Comm& communicator = call.comm(comm);
        const datatype::Buffer buffer =
            peer_buffer(dest == MPI_PROC_NULL ? source : dest, buf, count, datatype);
        SendReceive(communicator, buffer, dest, sendtag, buffer, source, recvtag).run(call, status);
    });
}

int isendrecv(const void* sendbuf, Count sendcount, DatatypeHandle sendtype, int dest, int sendtag,
              void* recvbuf, Count recvcount, DatatypeHandle recvtype, int source, int recvtag,
              CommHandle comm, RequestHandle* request) {
    return enter("MPI_Isendrecv", [&](Call& call) {
        Comm& communicator = call.comm(comm);
        const datatype::Buffer sent = peer_buffer(dest, sendbuf, sendcount, sendtype, send_names);
        const datatype::Buffer received = peer_buffer(source, recvbuf, recvcount, recvtype, receive_names);
        launch(make_ref<SendReceive>(communicator, sent, dest, sendtag, received, source, recvtag), request);
        advance_in_background(work_to_send(sent) + received.bytes);
    });
}

int isendrecv_replace(void* buf, Count count, DatatypeHandle datatype, int dest, int sendtag, int source,
                      int recvtag, CommHandle comm, RequestHandle* request) {
    return enter("MPI_Isendrecv_replace", [&](Call& call) {
        Comm& communicator = call.comm(comm);
        const datatype::Buffer buffer =
            peer_buffer(dest == MPI_PROC_NULL ? source : dest, buf, count, datatype);
        launch(make_ref<SendReceive>(communicator, buffer, dest, sendtag, buffer, source, recvtag), request);
        advance_in_background(work_to_send(buffer));
    });
}

}  // namespace hawser::api
