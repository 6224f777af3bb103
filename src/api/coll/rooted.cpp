// Broadcast, gather and scatter.
#include "api/coll/forms.hpp"
#include "api/coll/on_device.hpp"
#include "api/coll/own_block.hpp"

namespace hawser::api {
namespace {

// A gather or a scatter. `roots` describes the root's block for every rank, and `own` this rank's block.
template <typename Blocks>
int move_blocks(Procedure procedure, const typename Blocks::Given& roots, const EqualBlocks::Given& own,
                int given_root, CommHandle comm, FormArguments form) {
    return enter_collective(procedure, comm, form, [&](const CollectiveCall& call) {
        const bool gathers = coll::kind_of(procedure) == CollectiveKind::gather;
        const Root root(call.comm, given_root);
        Blocks all;
        if (root.is_me) {
            if (gathers) commit_recvtype(roots.type);
            all = Blocks(roots, call.comm.peers().size(), gathers ? receive_side : send_side);
        }
        datatype::Buffer mine;
        if (root.has_block() && root.is_me && own.buffer == MPI_IN_PLACE) {
            mine = all(root.rank);
        } else if (root.has_block()) {
            if (!gathers) commit_recvtype(own.type);
            mine =
                message_buffer(own.buffer, own.count, own.type, (gathers ? send_side : receive_side).names);
            if (root.is_me) check_own_block(mine, all(root.rank));
            if (gathers && root.is_me && own.buffer == roots.buffer) [[unlikely]]
                mine = move_to_own_block(mine, all(0), all(root.rank), call.persistent());
        }
        call.record(terms_for<Blocks>(mine, root.rank));
        const bool empty = equal_lengths<Blocks> && mine.bytes == 0 && (!root.is_me || all(0).bytes == 0);
        call.run(empty, [&](Planner& planner) {
            return gathers ? planner.gather(mine, all, Blocks::lengths, root.rank)
                           : planner.scatter(all, mine, Blocks::lengths, root.rank);
        });
    });
}

}  // namespace

[[gnu::flatten]] int bcast(void* buffer, Count count, DatatypeHandle datatype, int root, CommHandle comm,
                           FormArguments form) {
    return enter_collective(Procedure::bcast, comm, form, [&](const CollectiveCall& call) {
        const int from = Root(call.comm, root).rank;
        datatype::Buffer data;
        if (from != coll::root_is_beside_me)
            data = message_buffer(buffer, count, datatype, {.buffer = "buffer"});
        call.record(terms_for<EqualBlocks>(data, from));
        if (data.on_device()) [[unlikely]]
            return bcast_on_device(call, data, from);
        if (call.may_run_inline() && call.run_inline<CollectiveKind::bcast>(StageCall::bcast(data, from)))
            return;
        call.run(data.bytes == 0, [data, from](Planner& planner) { return planner.bcast(data, from); });
    });
}

[[gnu::flatten]] int gather(const void* sendbuf, Count sendcount, DatatypeHandle sendtype, void* recvbuf,
                            Count recvcount, DatatypeHandle recvtype, int root, CommHandle comm,
                            FormArguments form) {
    return move_blocks<EqualBlocks>(Procedure::gather, {recvbuf, recvcount, recvtype},
                                    {sendbuf, sendcount, sendtype}, root, comm, form);
}

int gatherv(const void* sendbuf, Count sendcount, DatatypeHandle sendtype, void* recvbuf, Counts recvcounts,
            Counts displs, DatatypeHandle recvtype, int root, CommHandle comm, FormArguments form) {
    return move_blocks<VariedBlocks>(Procedure::gatherv, {recvbuf, recvcounts, displs, recvtype, "displs"},
                                     {sendbuf, sendcount, sendtype}, root, comm, form);
}

[[gnu::flatten]] int scatter(const void* sendbuf, Count sendcount, DatatypeHandle sendtype, void* recvbuf,
                             Count recvcount, DatatypeHandle recvtype, int root, CommHandle comm,
                             FormArguments form) {
    return move_blocks<EqualBlocks>(Procedure::scatter, {sendbuf, sendcount, sendtype},
                                    {recvbuf, recvcount, recvtype}, root, comm, form);
}

int scatterv(const void* sendbuf, Counts sendcounts, Counts displs, DatatypeHandle sendtype, void* recvbuf,
             Count recvcount, DatatypeHandle recvtype, int root, CommHandle comm, FormArguments form) {
    return move_blocks<VariedBlocks>(Procedure::scatterv, {sendbuf, sendcounts, displs, sendtype, "displs"},
                                     {recvbuf, recvcount, recvtype}, root, comm, form);
}

}  // namespace hawser::api
