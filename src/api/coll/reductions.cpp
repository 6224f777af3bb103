// Reduce, allreduce, reduce-scatter and the scans.
#include "api/coll/arguments.hpp"
#include "api/coll/forms.hpp"
#include "api/coll/on_device.hpp"
#include "api/datatype/op_object.hpp"
#include "api/language/tolerances.hpp"

namespace hawser::api {
namespace {

// What every reduction has: an operation on a datatype, and where its operands are.
struct Reducing {
    void set_count(Count count) {
        check_count(count, how.type(), "count");
        operands.count = count;
    }
    void set_input(const void* buffer, const char* argument = "sendbuf") {
        check_address(buffer, operands.count, how.type(), argument);
        operands.input = static_cast<const std::byte*>(buffer);
        input_count = operands.count;
    }
    void set_result(void* buffer, Count count) {
        check_address(buffer, count, how.type(), "recvbuf");
        operands.result = static_cast<std::byte*>(buffer);
        result_count = count;
    }
    // For a rank that both gives and gets. `aliasing`, if any, lets equal buffers stand for MPI_IN_PLACE.
    void set_buffers(const Comm& comm, const void* sendbuf, void* recvbuf, Count count,
                     const Tolerance* aliasing) {
        set_result(recvbuf, count);
        if (in_place(comm, sendbuf)) return set_input(recvbuf, "recvbuf");
        set_input(sendbuf);
        if (sendbuf == recvbuf && count != 0 && how.type().size() != 0) [[unlikely]] {
            if (!aliasing || comm.inter() || !tolerated(*aliasing)) detail::fail_on_aliasing();
        }
    }
    Terms terms(int root = Terms{}.root) const {
        return {root, operands.count == 0 ? 0 : operands.count * how.type().size()};
    }
    bool empty() const { return operands.count == 0; }

    // Ends a call that has been recorded. `try_inline` and `plan` read the operands only when they are
    // called.
    void run(const CollectiveCall& call, auto&& try_inline, FunctionRef<coll::Collective(Planner&)> plan) {
        if (memory::may_have_driver() && on_device()) [[unlikely]] {
            const auto copy = try_inline;  // So that only this path keeps it in memory.
            return run_on_device(call, copy, plan);
        }
        if (!call.may_run_inline() || !try_inline()) call.run(empty(), plan);
    }
    void run(const CollectiveCall& call, FunctionRef<coll::Collective(Planner&)> plan) {
        run(
            call, [] { return false; }, plan);
    }

    [[gnu::noinline]] bool on_device() const {
        return !empty() && (how.type().memory_at(operands.input, input_count) != memory::Kind::host ||
                            how.type().memory_at(operands.result, result_count) != memory::Kind::host);
    }
    [[gnu::noinline]] void run_on_device(CollectiveCall call, FunctionRef<bool()> try_inline,
                                         FunctionRef<coll::Collective(Planner&)> plan) {
        using Use = HostMirrors::Use;
        const datatype::Datatype& type = how.type();
        if (const auto device = device_for(call, how, type.program_buffer(operands.input, input_count),
                                           type.program_buffer(operands.result, result_count)))
            return call.run(false, [&](Planner& planner) {
                planner.schedule().reduce_on(*device);
                return plan(planner);
            });
        HostMirrors mirrors;
        const bool in_place = operands.input == operands.result && input_count != 0;
        std::byte* const input = mirrors.elements(type, operands.input, input_count, Use::reads);
        if (in_place)
            mirrors.add(type.program_buffer(operands.result, result_count), type.buffer(input, result_count),
                        Use::writes);
        operands.result =
            in_place ? input : mirrors.elements(type, operands.result, result_count, Use::writes);
        operands.input = input;
        run_mirrored(call, mirrors, try_inline, plan);
    }

    datatype::Reduction how;
    coll::Operands operands{};
    Count input_count = 0;  // What this rank gives and gets.
    Count result_count = 0;
};

// The count of the whole vector must have been set.
void scatter_result(const CollectiveCall& call, Reducing& reducing, const void* sendbuf, void* recvbuf,
                    FunctionRef<Count(int rank)> count_for) {
    reducing.set_buffers(call.comm, sendbuf, recvbuf, count_for(call.comm.local().rank()),
                         &tolerance::aliased_partial_result);
    call.record(reducing.terms());
    reducing.run(call, [&](Planner& planner) {
        return planner.reduce_scatter(reducing.operands, std::move(reducing.how), count_for);
    });
}

int reduce_prefix(Procedure procedure, const void* sendbuf, void* recvbuf, Count count, DatatypeHandle type,
                  OpHandle op, CommHandle comm, FormArguments form) {
    return enter_collective(procedure, comm, form, [&](const CollectiveCall& call) {
        Reducing reducing{reduction(op, type)};
        if (call.comm.inter())
            Call::fail(MPI_ERR_COMM, "comm is an intercommunicator, on which scans are not defined");
        reducing.set_count(count);
        // Rank 0 of an exclusive scan gets nothing, so its recvbuf counts only where it holds the input.
        const bool exclusive = procedure == Procedure::exscan;
        const bool needless =
            exclusive && call.comm.local().rank() == 0 && (recvbuf == nullptr || recvbuf != sendbuf);
        reducing.set_buffers(call.comm, sendbuf, recvbuf, needless ? 0 : count,
                             &tolerance::aliased_partial_result);
        call.record(reducing.terms());
        reducing.run(call, [&](Planner& planner) {
            return exclusive ? planner.exscan(reducing.operands, std::move(reducing.how))
                             : planner.scan(reducing.operands, std::move(reducing.how));
        });
    });
}

}  // namespace

[[gnu::flatten]] int reduce(const void* sendbuf, void* recvbuf, Count count, DatatypeHandle datatype,
                            OpHandle op, int root, CommHandle comm, FormArguments form) {
    return enter_collective(Procedure::reduce, comm, form, [&](const CollectiveCall& call) {
        constexpr CollectiveKind kind = CollectiveKind::reduce;
        const Root to(call.comm, root);
        Reducing reducing;
        if (to.rank != coll::root_is_beside_me) {
            reducing.how = reduction(op, datatype);
            reducing.set_count(count);
            if (!to.is_me)
                reducing.set_input(sendbuf);
            else if (to.has_block())
                reducing.set_buffers(call.comm, sendbuf, recvbuf, count, nullptr);
            else
                reducing.set_result(recvbuf, count);
        }
        call.record(reducing.terms(to.rank));
        const auto try_inline = [call, to, &reducing] {
            return call.run_inline<kind>(
                StageCall::reduction(kind, reducing.operands, reducing.how, to.rank));
        };
        reducing.run(call, try_inline, [&](Planner& planner) {
            return planner.reduce(reducing.operands, std::move(reducing.how), to.rank);
        });
    });
}

[[gnu::flatten]] int allreduce(const void* sendbuf, void* recvbuf, Count count, DatatypeHandle datatype,
                               OpHandle op, CommHandle comm, FormArguments form) {
    return enter_collective(Procedure::allreduce, comm, form, [&](const CollectiveCall& call) {
        constexpr CollectiveKind kind = CollectiveKind::allreduce;
        Reducing reducing{reduction(op, datatype)};
        reducing.set_count(count);
        reducing.set_buffers(call.comm, sendbuf, recvbuf, count,
                             count == 1 ? &tolerance::aliased_allreduce : nullptr);
        call.record(reducing.terms());
        const auto try_inline = [call, &reducing] {
            return call.run_inline<kind>(StageCall::reduction(kind, reducing.operands, reducing.how));
        };
        reducing.run(call, try_inline, [&](Planner& planner) {
            return planner.allreduce(reducing.operands, std::move(reducing.how));
        });
    });
}

[[gnu::flatten]] int reduce_scatter_block(const void* sendbuf, void* recvbuf, Count recvcount,
                                          DatatypeHandle datatype, OpHandle op, CommHandle comm,
                                          FormArguments form) {
    return enter_collective(Procedure::reduce_scatter_block, comm, form, [&](const CollectiveCall& call) {
        Reducing reducing{reduction(op, datatype)};
        reducing.operands.count =
            total_count(recvcount, call.comm.local().size(), reducing.how.type(), "recvcount");
        scatter_result(call, reducing, sendbuf, recvbuf, [&](int) { return recvcount; });
    });
}

int reduce_scatter(const void* sendbuf, void* recvbuf, Counts recvcounts, DatatypeHandle datatype,
                   OpHandle op, CommHandle comm, FormArguments form) {
    return enter_collective(Procedure::reduce_scatter, comm, form, [&](const CollectiveCall& call) {
        Reducing reducing{reduction(op, datatype)};
        check_array(recvcounts, call.comm.local().size(), "recvcounts");
        for (int rank = 0; rank < call.comm.local().size(); ++rank) {
            const Count count = checked_count(recvcounts, rank, reducing.how.type(), "recvcounts");
            if (count > reducing.how.type().max_count() - reducing.operands.count)
                Call::fail(MPI_ERR_COUNT, "recvcounts add up to more than any buffer can hold");
            reducing.operands.count += count;
        }
        scatter_result(call, reducing, sendbuf, recvbuf, [&](int rank) { return recvcounts[rank]; });
    });
}

int scan(const void* sendbuf, void* recvbuf, Count count, DatatypeHandle datatype, OpHandle op,
         CommHandle comm, FormArguments form) {
    return reduce_prefix(Procedure::scan, sendbuf, recvbuf, count, datatype, op, comm, form);
}

int exscan(const void* sendbuf, void* recvbuf, Count count, DatatypeHandle datatype, OpHandle op,
           CommHandle comm, FormArguments form) {
    return reduce_prefix(Procedure::exscan, sendbuf, recvbuf, count, datatype, op, comm, form);
}

}  // namespace hawser::api
