#include "api/coll/forms.hpp"

#include "api/core/background.hpp"
#include "api/core/events.hpp"
#include "api/core/operation.hpp"
#include "api/info/info_object.hpp"

namespace hawser::api {
namespace {

class CollectiveOperation final : public Operation {
public:
    CollectiveOperation(Comm& on, coll::Collective collective, Persistence persistence)
        : Operation(collective.request(), &on, persistence), collective_(std::move(collective)) {}

    void start() override {
        const p2p::Refusal& refusal = comm->refusal(Lane::collective);
        refusal ? collective_.request().refuse(refusal) : collective_.start();
        const coll::Schedule& schedule = collective_.schedule();
        if (!done())
            advance_in_background(schedule.bytes_moved() + (schedule.uses_device() ? device_copy_work : 0));
    }
    void describe(p2p::Awaited& awaited) const override { collective_.describe(awaited); }
    void report(Status* status) override {
        note_collective_completed();
        report_outcome({}, status);
        if (outcome().fault != Fault::none)
            detail::report_fault(outcome(), collective_.schedule().procedure(),
                                 persistent ? coll::Form::persistent : coll::Form::nonblocking);
    }

private:
    coll::Collective collective_;
};

class EmptyCollective final : public Operation {
public:
    explicit EmptyCollective(Comm& on) : Operation(request_, &on, Persistence::once) {}

    void start() override {}
    void report(Status* status) override {
        note_collective_completed();
        report_outcome({}, status);
    }

private:
    p2p::Request request_;
};

}  // namespace

void detail::report_fault(const p2p::Outcome& outcome, Procedure procedure, coll::Form form) {
    const char* name = coll::name_of(procedure, form);
    if (outcome.other_procedure != 0)
        Call::fail(MPI_ERR_NOT_SAME, "{} called {} where this rank called {}",
                   outcome.source == any_source ? "another rank" : fmt::format("rank {}", outcome.source),
                   coll::name_of(static_cast<Procedure>(outcome.other_procedure), form), name);
    if ((outcome.fault != Fault::truncated && outcome.fault != Fault::mismatch) ||
        outcome.offered == outcome.bytes)
        fail_with(outcome);
    const std::string sender =
        outcome.source == any_source ? "this rank" : fmt::format("rank {}", outcome.source);
    Call::fail(
        error_class_of(outcome.fault), "{} gave {} bytes where {} were expected{}; {}", sender,
        outcome.offered, outcome.bytes, form == coll::Form::blocking ? "" : fmt::format(" in {}", name),
        outcome.offered == 0 && outcome.source != any_source
            ? "the call had already failed there, because ranks gave different roots or amounts of data"
            : "counts and datatypes must describe the same data at both ends");
}

void detail::run_planned(Comm& comm, Procedure procedure, coll::Form form, InfoHandle info,
                         RequestHandle* request, bool empty, FunctionRef<coll::Collective(Planner&)> plan) {
    const bool blocking = form == coll::Form::blocking;
    const bool persistent = form == coll::Form::persistent;
    if (!blocking) Call::out(request, "request");
    if (persistent) {
        info_argument(info);
        if (!comm.collectives().has_persistent_tags())
            Call::fail(MPI_ERR_OTHER,
                       "comm has had its {} persistent collectives; a duplicate of it can have as many again",
                       coll::Collectives::persistent_tags);
    } else if (empty && !comm.inter() && !comm.refusal(Lane::collective)) {
        comm.collectives().next_tag(form);  // The call still has its place in the common order.
        if (!blocking) launch(make_ref<EmptyCollective>(comm), request);
        return;
    }
    Planner planner(comm.collectives(), form, procedure);
    coll::Collective collective = plan(planner);
    if (!blocking) {
        const Persistence persistence = persistent ? Persistence::persistent : Persistence::once;
        launch(make_ref<CollectiveOperation>(comm, std::move(collective), persistence), request);
    } else if (const p2p::Outcome& outcome = collective.run(); outcome.fault != Fault::none) {
        report_fault(outcome, procedure, form);
    }
}

}  // namespace hawser::api
