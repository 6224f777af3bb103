#include "api/comm/making.hpp"

#include "api/core/modules.hpp"
#include "api/group/group_object.hpp"
#include "engine/engine.hpp"

namespace hawser::api {
namespace {

// Every rank opens these contexts first and in the same order, so all know the ids.
void define(CommHandle handle, const char* name, PeerId first, int size, int rank) {
    p2p::Context context = Call::engine().messenger().open_context();
    Team team(make_ref<Group>(first, size), rank, context.id(), {context.id()});
    const Ref<Comm> defined = make_ref<Comm>(
        Call::engine().scheduler(), comm::Membership{std::move(context), std::move(team), std::nullopt});
    defined->handle = handle;
    defined->name = name;
    defined->error_handler = runtime.handles.find(MPI_ERRORS_ARE_FATAL);
    runtime.handles.define(handle, defined);
}

}  // namespace

void define_communicators() {
    define_error_handlers();
    define_empty_group();
    const job::Placement& placement = Call::engine().job().placement();
    define(MPI_COMM_WORLD, "MPI_COMM_WORLD", PeerId{0}, placement.size, placement.rank);
    define(MPI_COMM_SELF, "MPI_COMM_SELF", Call::engine().peers().self(), 1, 0);
}

Ref<Comm> any_comm(Call& call, CommHandle handle, const char* argument) {
    return &call.comm(handle, argument);
}

Ref<Comm> intracomm(Call& call, CommHandle handle, const char* argument) {
    Ref<Comm> found = any_comm(call, handle, argument);
    if (found->inter())
        Call::fail(MPI_ERR_COMM, "{} is an intercommunicator; it must be an intracommunicator", argument);
    return found;
}

Ref<Comm> intercomm(Call& call, CommHandle handle, const char* argument) {
    Ref<Comm> found = any_comm(call, handle, argument);
    if (!found->inter())
        Call::fail(MPI_ERR_COMM, "{} is an intracommunicator; it must be an intercommunicator", argument);
    return found;
}

CommHandle& comm_result(CommHandle* result, const char* argument) {
    return Call::out(result, argument) = MPI_COMM_NULL;
}

Ref<Comm> adopt(Comm& parent, comm::Made made, CommHandle& result) {
    if (!made) Call::fail(made.error());
    std::optional<comm::Membership>& membership = *made;
    if (!membership) return nullptr;
    Ref<Comm> child = make_ref<Comm>(parent.collectives().scheduler(), std::move(*membership));
    child->error_handler = parent.error_handler;
    result = child->handle = runtime.handles.add<Kind::comm>(child);
    return child;
}

}  // namespace hawser::api
