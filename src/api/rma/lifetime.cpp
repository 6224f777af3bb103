// Making and freeing windows, and their memory.
#include "api/comm/making.hpp"
#include "api/core/operation.hpp"
#include "api/environment/memory.hpp"
#include "api/info/info_object.hpp"
#include "api/procedures.hpp"
#include "api/rma/window_object.hpp"
#include "base/memory_checkers.hpp"
#include "comm/duplication.hpp"
#include "engine/engine.hpp"

namespace hawser::api {
namespace {

using rma::Flavour;

Ref<Comm> private_copy(Comm& parent) {
    Ref<Comm> copy = make_ref<Comm>(parent.collectives().resources(), comm::blank_copy(parent));
    comm::Duplication duplication(parent, *copy);
    report_outcome(duplication.exchange().run(), nullptr);
    copy->error_handler = runtime.handles.find(MPI_ERRORS_ARE_FATAL);
    return copy;
}

void check_memory(const void* base, Count size) {
    if (Call::non_negative(size, "size", MPI_ERR_SIZE) > 0 && !base)
        Call::fail(MPI_ERR_BASE, "base is a null pointer, but size is {}", size);
    if (under_address_sanitizer) report_if_poisoned(base, size, "base");
}

// `baseptr` is for the flavours that allocate.
int make_window(const char* procedure, rma::Arguments arguments, InfoHandle info, CommHandle comm,
                void* baseptr, WinHandle* win) {
    return enter(procedure, [&](Call& call) {
        const Ref<Comm> parent = intracomm(call, comm);
        WinHandle& result = call.out(win, "win") = MPI_WIN_NULL;
        const Info hints = info_argument(info);
        const bool allocates =
            arguments.flavour == Flavour::allocated || arguments.flavour == Flavour::shared;
        if (allocates) {
            call.non_negative(arguments.bytes, "size", MPI_ERR_SIZE);
            call.out(static_cast<void**>(baseptr), "baseptr");
            arguments.alignment = requested_alignment(hints);
            arguments.may_have_gaps = hint_is_true(hints, "alloc_shared_noncontig");
        } else {
            check_memory(arguments.base, arguments.bytes);
        }
        if (arguments.unit < 1)
            call.fail(MPI_ERR_DISP, "disp_unit is {}; it must be 1 or more", arguments.unit);

        const Ref<Comm> own = private_copy(*parent);
        const auto made = rma::Window::create(call.engine().windows(), own, arguments);
        if (!made && made.error().fault == Fault::invalid)
            throw Failure{MPI_ERR_RMA_SHARED, made.error().message};
        if (!made) call.fail(made.error());
        const auto object = make_ref<WindowObject>(*made, own);
        object->size = arguments.bytes;
        object->disp_unit =
            std::in_range<int>(arguments.unit) ? static_cast<int>(arguments.unit) : MPI_UNDEFINED;
        if (arguments.alignment != 1)
            own->hints.set("mpi_minimum_memory_alignment", std::to_string(arguments.alignment));
        result = runtime.handles.add<Kind::win>(object);
        own->handle.bits = result.bits;
        if (allocates) *static_cast<void**>(baseptr) = (*made)->target(own->local().rank()).memory;
        apply_hints(*object, hints);
    });
}

rma::Window& dynamic_window(const WindowObject& object) {
    if (object.window->flavour() != Flavour::dynamic)
        Call::fail(MPI_ERR_RMA_FLAVOR, "win must be a window from MPI_Win_create_dynamic");
    return *object.window;
}

void release_forgotten_locks(rma::Window& window) {
    if (!tolerated(tolerance::freeing_locked_window))
        Call::fail(MPI_ERR_RMA_SYNC, "this process still holds a lock on the window");
    if (window.epochs().locked_all) return check_fault(window, window.locks.unlock_all());
    for (int rank = 0; rank < window.size(); ++rank)
        if (window.target(rank).access == rma::Access::locked) check_fault(window, window.locks.unlock(rank));
}

}  // namespace

void fail_on_fault(const rma::Window& window, Fault fault) {
    if (fault == Fault::invalid)
        Call::fail(MPI_ERR_RMA_RANGE, "an operation named memory that its target has not attached");
    fail_with({.fault = fault, .failed_peer = window.lost()});
}

void fail_on_rank(const rma::Window& window, int rank, const char* argument) {
    Call::fail(MPI_ERR_RANK, "{} is {}; it must be 0 to {} or MPI_PROC_NULL", argument, rank,
               window.size() - 1);
}

int win_create(void* base, Count size, Count disp_unit, InfoHandle info, CommHandle comm, WinHandle* win) {
    return make_window("MPI_Win_create", {Flavour::created, base, size, disp_unit}, info, comm, nullptr, win);
}

int win_create_dynamic(InfoHandle info, CommHandle comm, WinHandle* win) {
    return make_window("MPI_Win_create_dynamic", {Flavour::dynamic}, info, comm, nullptr, win);
}

int win_allocate(Count size, Count disp_unit, InfoHandle info, CommHandle comm, void* baseptr,
                 WinHandle* win) {
    return make_window("MPI_Win_allocate", {Flavour::allocated, nullptr, size, disp_unit}, info, comm,
                       baseptr, win);
}

int win_allocate_shared(Count size, Count disp_unit, InfoHandle info, CommHandle comm, void* baseptr,
                        WinHandle* win) {
    return make_window("MPI_Win_allocate_shared", {Flavour::shared, nullptr, size, disp_unit}, info, comm,
                       baseptr, win);
}

int win_free(WinHandle* win) {
    if (!win) return enter("MPI_Win_free", [&](Call& call) { call.out(win, "win"); });
    const WinHandle handle = *win;
    return enter_window("MPI_Win_free", handle, [&](WindowObject& object) {
        const rma::Epochs& epochs = object.window->epochs();
        if (epochs.passive()) release_forgotten_locks(*object.window);
        if (epochs.started) Call::fail(MPI_ERR_RMA_SYNC, "MPI_Win_start has had no MPI_Win_complete");
        if (epochs.posted) Call::fail(MPI_ERR_RMA_SYNC, "MPI_Win_post has had no MPI_Win_wait");
        object.comm->attributes.clear(handle);
        *win = MPI_WIN_NULL;
        if (!runtime.handles.find(handle)) return;  // A delete callback has freed it.
        runtime.handles.remove(handle);
        object.comm->handle.bits = MPI_WIN_NULL.bits;
        check_fault(*object.window, object.window->close());
    });
}

int win_attach(WinHandle win, void* base, Count size) {
    return enter_window("MPI_Win_attach", win, [&](WindowObject& object) {
        rma::Window& window = dynamic_window(object);
        check_memory(base, size);
        if (!window.attach(base, size))
            Call::fail(MPI_ERR_RMA_ATTACH, "the {} bytes at {} overlap memory that is attached already", size,
                       base);
    });
}

int win_detach(WinHandle win, const void* base) {
    return enter_window("MPI_Win_detach", win, [&](WindowObject& object) {
        if (!dynamic_window(object).detach(base))
            Call::fail(MPI_ERR_BASE, "base is {}; it must be the start of attached memory", base);
    });
}

int win_shared_query(WinHandle win, int rank, Count* size, Count* disp_unit, void* baseptr) {
    return enter_window("MPI_Win_shared_query", win, [&](WindowObject& object) {
        const rma::Window& window = *object.window;
        if (!is_target(window, rank)) {
            for (rank = 0; rank < window.size() && window.target(rank).bytes == 0;) ++rank;
            if (rank == window.size()) rank = 0;
        }
        const rma::Target& target = window.target(rank);
        Call::out(size, "size") = target.direct ? target.bytes : 0;
        Call::out(disp_unit, "disp_unit") = target.unit;
        Call::out(static_cast<void**>(baseptr), "baseptr") = target.memory;
    });
}

}  // namespace hawser::api
