// Barrier, allgather and alltoall.
#include "api/coll/forms.hpp"
#include "api/coll/on_device.hpp"
#include "api/coll/own_block.hpp"

namespace hawser::api {
namespace {

template <typename Blocks>
int allgather_blocks(Procedure procedure, const EqualBlocks::Given& sent,
                     const typename Blocks::Given& received, CommHandle handle, FormArguments form) {
    return enter_collective(procedure, handle, form, [&](const CollectiveCall& call) {
        const Comm& comm = call.comm;
        commit_recvtype(received.type);
        const Blocks all(received, comm.peers().size(), receive_side);
        const int rank = comm.local().rank();
        const bool replacing = in_place(comm, sent.buffer);
        datatype::Buffer mine =
            replacing ? all(rank) : message_buffer(sent.buffer, sent.count, sent.type, send_side.names);
        if (!replacing && !comm.inter()) {
            check_own_block(mine, all(rank));
            if (sent.buffer == received.buffer) [[unlikely]]
                mine = move_to_own_block(mine, all(0), all(rank), call.persistent());
        }
        call.record(terms_for<Blocks>(mine));
        if (equal_lengths<Blocks> && (mine.on_device() || all(0).on_device())) [[unlikely]]
            return allgather_on_device(call, mine, coll::StridedBlocks::of(all));
        if (equal_lengths<Blocks> && call.may_run_inline() &&
            call.run_inline<CollectiveKind::allgather>(StageCall::allgather(mine, all)))
            return;
        call.run(equal_lengths<Blocks> && mine.bytes == 0 && all(0).bytes == 0,
                 [mine, all](Planner& planner) { return planner.allgather(mine, all, Blocks::lengths); });
    });
}

// Buffers that have one address may still interleave. If all their blocks coincide, they mean MPI_IN_PLACE.
[[gnu::noinline]] bool aliasing_means_in_place(const Comm& comm, coll::Blocks outgoing,
                                               coll::Blocks incoming) {
    bool aliased = false;
    bool coincide = !comm.inter();
    for (int rank = 0; rank < comm.peers().size(); ++rank) {
        const datatype::Buffer sent = outgoing(rank);
        const datatype::Buffer received = incoming(rank);
        aliased |= is_aliased(sent, received);
        coincide &= sent.bytes == received.bytes && (sent.bytes == 0 || sent.overlays(received));
    }
    if (aliased && !(coincide && tolerated(tolerance::aliased_alltoall))) detail::fail_on_aliasing();
    return aliased;
}

template <typename Blocks>
int alltoall_blocks(Procedure procedure, const typename Blocks::Given& sent,
                    const typename Blocks::Given& received, CommHandle handle, FormArguments form) {
    return enter_collective(procedure, handle, form, [&](const CollectiveCall& call) {
        const Comm& comm = call.comm;
        const Blocks incoming(received, comm.peers().size(), receive_side);
        bool replacing = in_place(comm, sent.buffer);
        const Blocks outgoing = replacing ? incoming : Blocks(sent, comm.peers().size(), send_side);
        if (!replacing && sent.buffer == received.buffer) [[unlikely]]
            replacing = aliasing_means_in_place(comm, outgoing, incoming);
        call.record(terms_for<Blocks>(incoming(0)));
        if (equal_lengths<Blocks> && (outgoing(0).on_device() || incoming(0).on_device())) [[unlikely]]
            return alltoall_on_device(call, coll::StridedBlocks::of(outgoing),
                                      coll::StridedBlocks::of(incoming), replacing);
        if (equal_lengths<Blocks> && call.may_run_inline() &&
            call.run_inline<CollectiveKind::alltoall>(StageCall::alltoall(outgoing, incoming)))
            return;
        call.run(equal_lengths<Blocks> && incoming(0).bytes == 0 && outgoing(0).bytes == 0,
                 [&](Planner& planner) {
                     return planner.alltoall(outgoing, incoming, Blocks::lengths, replacing);
                 });
    });
}

}  // namespace

[[gnu::flatten]] int barrier(CommHandle comm, FormArguments form) {
    return enter_collective(Procedure::barrier, comm, form, [](const CollectiveCall& call) {
        call.record({});
        if (call.may_run_inline() && call.run_inline<CollectiveKind::barrier>(StageCall::barrier())) return;
        call.run(false, [](Planner& planner) { return planner.barrier(); });
    });
}

[[gnu::flatten]] int allgather(const void* sendbuf, Count sendcount, DatatypeHandle sendtype, void* recvbuf,
                               Count recvcount, DatatypeHandle recvtype, CommHandle comm,
                               FormArguments form) {
    return allgather_blocks<EqualBlocks>(Procedure::allgather, {sendbuf, sendcount, sendtype},
                                         {recvbuf, recvcount, recvtype}, comm, form);
}

int allgatherv(const void* sendbuf, Count sendcount, DatatypeHandle sendtype, void* recvbuf,
               Counts recvcounts, Counts displs, DatatypeHandle recvtype, CommHandle comm,
               FormArguments form) {
    return allgather_blocks<VariedBlocks>(Procedure::allgatherv, {sendbuf, sendcount, sendtype},
                                          {recvbuf, recvcounts, displs, recvtype, "displs"}, comm, form);
}

[[gnu::flatten]] int alltoall(const void* sendbuf, Count sendcount, DatatypeHandle sendtype, void* recvbuf,
                              Count recvcount, DatatypeHandle recvtype, CommHandle comm, FormArguments form) {
    return alltoall_blocks<EqualBlocks>(Procedure::alltoall, {sendbuf, sendcount, sendtype},
                                        {recvbuf, recvcount, recvtype}, comm, form);
}

int alltoallv(const void* sendbuf, Counts sendcounts, Counts sdispls, DatatypeHandle sendtype, void* recvbuf,
              Counts recvcounts, Counts rdispls, DatatypeHandle recvtype, CommHandle comm,
              FormArguments form) {
    return alltoall_blocks<VariedBlocks>(Procedure::alltoallv, {sendbuf, sendcounts, sdispls, sendtype},
                                         {recvbuf, recvcounts, rdispls, recvtype}, comm, form);
}

int alltoallw(const void* sendbuf, Counts sendcounts, Counts sdispls, Handles<Kind::datatype> sendtypes,
              void* recvbuf, Counts recvcounts, Counts rdispls, Handles<Kind::datatype> recvtypes,
              CommHandle comm, FormArguments form) {
    return alltoall_blocks<TypedBlocks>(Procedure::alltoallw, {sendbuf, sendcounts, sdispls, sendtypes},
                                        {recvbuf, recvcounts, rdispls, recvtypes}, comm, form);
}

}  // namespace hawser::api
