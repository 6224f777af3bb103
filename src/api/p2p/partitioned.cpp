#include "p2p/partitioned.hpp"

#include <typeinfo>

#include "api/core/arguments.hpp"
#include "api/core/background.hpp"
#include "api/core/lasting.hpp"
#include "api/core/operation.hpp"
#include "api/info/info_object.hpp"
#include "api/p2p/arguments.hpp"
#include "api/procedures.hpp"

namespace hawser::api {
namespace {

template <typename Side>
class Partitioned final : public Operation {
public:
    template <typename... Arguments>
    Partitioned(Comm& on, bool from_proc_null, Arguments&&... arguments)
        : Operation(side, &on, Persistence::persistent),
          side(on.messenger(), std::forward<Arguments>(arguments)...),
          from_proc_null_(from_proc_null) {}

    void start() override {
        if (from_proc_null_) return finish_at_once(side, from_no_process);
        advance_in_background(work_to_send(side.buffer().whole));
        side.start();
    }
    void describe(p2p::Awaited& awaited) const override { side.describe(awaited); }

    void check_partition(int partition, const char* argument) const {
        if (partition < 0 || partition >= side.buffer().partitions)
            Call::fail(MPI_ERR_ARG, "{} is {}; the request has {} partitions", argument, partition,
                       side.buffer().partitions);
    }

    Side side;

private:
    bool from_proc_null_;
};

using PartitionedSend = Partitioned<p2p::PartitionedSend>;
using PartitionedReceive = Partitioned<p2p::PartitionedReceive>;

p2p::PartitionedBuffer partitioned_buffer(const void* start, int partitions, Count count,
                                          DatatypeHandle type) {
    Call::non_negative(partitions, "partitions", MPI_ERR_ARG);
    Count elements = 0;
    if (__builtin_mul_overflow(Call::non_negative(count, "count"), partitions, &elements))
        Call::fail(MPI_ERR_COUNT, "{} partitions of {} elements are too many", partitions, count);
    const datatype::Buffer whole = message_buffer(start, elements, type);
    return {start, whole.bytes == 0 ? nullptr : &committed_type(type, "datatype"), whole, partitions};
}

template <typename Wanted>
void act_on_side(Call& call, RequestHandle request, const char* maker, FunctionRef<void(Wanted&)> action) {
    act_on(call, request, [&](Operation& operation) {
        if (typeid(operation) != typeid(Wanted))
            Call::fail(MPI_ERR_REQUEST, "request does not come from {}", maker);
        action(static_cast<Wanted&>(operation));
    });
}

int enter_with_send(const char* procedure, RequestHandle request,
                    FunctionRef<void(PartitionedSend&)> action) {
    return enter(procedure, [&](Call& call) { act_on_side(call, request, "MPI_Psend_init", action); });
}

void mark_ready(PartitionedSend& send, Count length, FunctionRef<int(std::int64_t)> nth) {
    if (!send.active) Call::fail(MPI_ERR_REQUEST, "request is not active; start it first");
    if (const std::optional<int> repeated = send.side.mark_ready(length, nth))
        Call::fail(MPI_ERR_REQUEST, "partition {} has been marked ready already", *repeated);
}

}  // namespace

int psend_init(const void* buf, int partitions, Count count, DatatypeHandle datatype, int dest, int tag,
               CommHandle comm, InfoHandle info, RequestHandle* request) {
    return enter("MPI_Psend_init", [&](Call& call) {
        Comm& communicator = call.comm(comm);
        info_argument(info);
        Address address = destination(communicator, dest, tag);
        address.own_context = communicator.peers().own_context();  // MPI_PROC_NULL's address has none.
        const auto send = make_ref<PartitionedSend>(communicator, false,
                                                    partitioned_buffer(buf, partitions, count, datatype),
                                                    address, lasting<p2p::PartitionTags>());
        launch(send, request, [&](PartitionedSend& launched) {
            if (!launched.side.pair(detached_requests(), &communicator))
                Call::fail(MPI_ERR_NO_MEM, "this process's live partitioned sends have too many partitions");
        });
    });
}

int pready(int partition, RequestHandle request) {
    return enter_with_send("MPI_Pready", request, [&](PartitionedSend& send) {
        send.check_partition(partition, "partition");
        mark_ready(send, 1, [&](Count) { return partition; });
    });
}

int pready_range(int partition_low, int partition_high, RequestHandle request) {
    return enter_with_send("MPI_Pready_range", request, [&](PartitionedSend& send) {
        send.check_partition(partition_low, "partition_low");
        send.check_partition(partition_high, "partition_high");
        if (partition_low > partition_high)
            Call::fail(MPI_ERR_ARG, "partition_low is {}, above partition_high, {}", partition_low,
                       partition_high);
        mark_ready(send, partition_high - partition_low + 1,
                   [&](Count index) { return partition_low + static_cast<int>(index); });
    });
}

int pready_list(int length, const int array_of_partitions[], RequestHandle request) {
    return enter_with_send("MPI_Pready_list", request, [&](PartitionedSend& send) {
        for (const int partition :
             array_argument(array_of_partitions, "array_of_partitions", length, "length"))
            send.check_partition(partition, "an element of array_of_partitions");
        mark_ready(send, length, [&](Count index) { return array_of_partitions[index]; });
    });
}

int precv_init(void* buf, int partitions, Count count, DatatypeHandle datatype, int dest, int tag,
               CommHandle comm, InfoHandle info, RequestHandle* request) {
    return enter("MPI_Precv_init", [&](Call& call) {
        Comm& communicator = call.comm(comm);
        info_argument(info);
        if (dest == MPI_ANY_SOURCE) Call::fail(MPI_ERR_RANK, "source is MPI_ANY_SOURCE; it must name a rank");
        if (tag == MPI_ANY_TAG) Call::fail(MPI_ERR_TAG, "tag is MPI_ANY_TAG; it must be 0 to {}", INT_MAX);
        const Pattern pattern = origin(communicator, dest, tag);
        const auto receive = make_ref<PartitionedReceive>(
            communicator, dest == MPI_PROC_NULL, partitioned_buffer(buf, partitions, count, datatype),
            pattern, &communicator);
        launch(receive, request, [&](PartitionedReceive& launched) {
            if (dest != MPI_PROC_NULL) launched.side.pair(detached_requests());
        });
    });
}

int parrived(RequestHandle request, int partition, int* flag) {
    return enter_polling<Poll::parrived>("MPI_Parrived", [&](Call& call) {
        if (request == MPI_REQUEST_NULL) {
            Call::out(flag, "flag") = 1;
            return;
        }
        act_on_side<PartitionedReceive>(call, request, "MPI_Precv_init", [&](PartitionedReceive& receive) {
            int& result = Call::out(flag, "flag");
            receive.check_partition(partition, "partition");
            p2p::Messenger& messenger = receive.comm->messenger();
            if (!receive.side.arrived(partition)) messenger.services().progress.step();
            result = receive.side.arrived(partition);
            if (!result) messenger.note_unmet([&](p2p::Awaited& awaited) { receive.describe(awaited); });
        });
    });
}

}  // namespace hawser::api
