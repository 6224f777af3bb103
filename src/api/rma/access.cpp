// Puts, gets and accumulates, with and without requests.
#include <array>

#include "api/core/events.hpp"
#include "api/core/operation.hpp"
#include "api/datatype/op_object.hpp"
#include "api/procedures.hpp"
#include "api/rma/window_object.hpp"

namespace hawser::api {
namespace {

using datatype::Buffer;
using datatype::Datatype;
using rma::Action;
using rma::Section;
using rma::Update;
using rma::Window;

constexpr BufferNames origin_names{"origin_addr", "origin_count", "origin_datatype"};
constexpr BufferNames result_names{"result_addr", "result_count", "result_datatype"};

// The program's arguments for one side of an operation.
struct Local {
    [[gnu::always_inline]] Buffer buffer(int target, const BufferNames& names) const {
        return peer_buffer(target, address, count, type, names);
    }

    const void* address;
    Count count;
    DatatypeHandle type;
};
struct Remote {
    int rank;
    Count displacement;
    Count count;
    DatatypeHandle type;
};

[[noreturn, gnu::cold]] void fail_on_range(const Window& window, const Remote& remote) {
    if (window.flavour() == rma::Flavour::dynamic)
        Call::fail(MPI_ERR_RMA_RANGE,
                   "target_disp is {:#x}, and the data there is not all in attached memory",
                   remote.displacement);
    if (remote.displacement < 0)
        Call::fail(MPI_ERR_DISP, "target_disp is {}; it must be 0 or more", remote.displacement);
    const rma::Target& target = window.target(remote.rank);
    Call::fail(
        MPI_ERR_RMA_RANGE,
        "target_disp is {} in units of {}, and the data there is not all within the {} bytes of rank {}",
        remote.displacement, target.unit, target.bytes, remote.rank);
}

// The target's side as a buffer at address 0.
[[gnu::always_inline]] inline Buffer shape_of(const Remote& remote) {
    if (remote.count == 0 && remote.type == MPI_DATATYPE_NULL) [[unlikely]]
        return {};
    const Datatype& type = committed_type(remote.type, "target_datatype");
    check_count(remote.count, type, "target_count");
    return type.buffer(nullptr, remote.count);
}

// The first `bytes` of the shape, in an open epoch and within the window. Nothing if that is none.
[[gnu::always_inline]] inline std::optional<Section> section_of(Window& window, const Remote& remote,
                                                                const Buffer& shape, std::size_t bytes,
                                                                bool only_reads = false) {
    if (!window.admit(remote.rank) && !epochs_are_optional(window)) [[unlikely]]
        Call::fail(MPI_ERR_RMA_SYNC, "no fence, start or lock has opened an epoch for rank {}", remote.rank);
    if (bytes == 0) return std::nullopt;
    Section section{0, bytes, shape.layout()};
    if (__builtin_mul_overflow(remote.displacement, window.target(remote.rank).unit, &section.offset) ||
        __builtin_add_overflow(section.offset, Buffer().distance_to(shape), &section.offset) ||
        !window.reaches(remote.rank, section)) [[unlikely]]
        fail_on_range(window, remote);
    note_access(window.group(), remote.rank, bytes, only_reads);
    return section;
}

[[gnu::always_inline]] inline void check_fit(const Buffer& from, const char* source, const Buffer& to,
                                             const char* destination) {
    if (from.bytes > to.bytes) [[unlikely]]
        Call::fail(MPI_ERR_TRUNCATE, "the {} has {} bytes; the {} holds {}", source, from.bytes, destination,
                   to.bytes);
}

[[gnu::always_inline]] inline void do_put(Window& window, const Local& origin, const Remote& remote,
                                          p2p::Request* request) {
    const Buffer source = origin.buffer(remote.rank, origin_names);
    const Buffer shape = shape_of(remote);
    if (!is_target(window, remote.rank, "target_rank")) return;
    check_fit(source, "origin", shape, "target");
    if (const auto section = section_of(window, remote, shape, source.bytes))
        check_fault(window, window.put(remote.rank, *section, source, request));
}

[[gnu::always_inline]] inline void do_get(Window& window, const Local& origin, const Remote& remote,
                                          p2p::Request* request) {
    const Buffer result = origin.buffer(remote.rank, origin_names);
    const Buffer shape = shape_of(remote);
    if (!is_target(window, remote.rank, "target_rank")) return;
    check_fit(shape, "target", result, "origin");
    if (const auto section = section_of(window, remote, shape, shape.bytes, true))
        check_fault(window, window.get(remote.rank, *section, result.first(shape.bytes), request));
}

// What `op` does to the target's type. Only a call that fetches may do nothing.
Update update_of(OpHandle op, const Remote& remote, const Buffer& shape, bool fetches) {
    const OpObject& object = Call::object(op, "op");
    if (!op.predefined())
        Call::fail(MPI_ERR_OP, "op is the program's own; it must be a predefined operation");
    if (op == MPI_NO_OP && !fetches)
        Call::fail(MPI_ERR_OP, "op is MPI_NO_OP, which is only for calls that fetch");
    const Action action = object.predefined ? Action::combine
                          : op == MPI_NO_OP ? Action::keep
                                            : Action::replace;
    if (shape.bytes == 0) return {action, {}, Update::plain_byte};
    const auto& element = Call::object(remote.type, "target_datatype").type().element();
    if (action != Action::combine) return {action, {}, element.value_or(Update::plain_byte)};
    if (element && find_kernel(*object.predefined, *element)) return {action, *object.predefined, *element};
    const auto number = byte_as_number(*object.predefined, element);
    if (!number || !tolerated(tolerance::byte_accumulation)) fail_on_operation(object, remote.type);
    return {action, *object.predefined, *number};
}

Buffer operand_of(const Local& origin, const BufferNames& names, const Update& update, const Remote& remote,
                  const Buffer& shape) {
    if (update.action == Action::keep) return {};
    const Buffer operand = origin.buffer(remote.rank, names);
    if (operand.bytes == 0 || remote.rank == MPI_PROC_NULL) return operand;
    check_fit(operand, "origin", shape, "target");
    if (origin.type == remote.type) return operand;
    const auto& element = Call::object(origin.type, names.type).type().element();
    const bool alike =
        element && element->number == update.element.number && element->bytes() == update.element.bytes();
    if (update.action == Action::combine ? !alike : update.whole_elements(operand.bytes) != operand.bytes)
        Call::fail(MPI_ERR_TYPE,
                   "origin_datatype and target_datatype must be made of the same predefined type");
    return operand;
}

void do_accumulate(Window& window, const Local& origin, const Remote& remote, OpHandle op) {
    const Buffer shape = shape_of(remote);
    const Update update = update_of(op, remote, shape, false);
    const Buffer operand = operand_of(origin, origin_names, update, remote, shape);
    if (!is_target(window, remote.rank, "target_rank")) return;
    if (const auto section = section_of(window, remote, shape, operand.bytes))
        check_fault(window, window.accumulate(remote.rank, *section, update, operand, {}, nullptr));
}

void do_get_accumulate(Window& window, const Local& origin, const Local& fetched, const Remote& remote,
                       OpHandle op, p2p::Request* request) {
    const Buffer shape = shape_of(remote);
    const Update update = update_of(op, remote, shape, true);
    const Buffer operand = operand_of(origin, origin_names, update, remote, shape);
    const Buffer result = fetched.buffer(remote.rank, result_names);
    if (!is_target(window, remote.rank, "target_rank")) return;
    check_fit(shape, "target", result, "result");
    std::optional<Section> section =
        section_of(window, remote, shape, shape.bytes, update.action == Action::keep);
    if (!section) return;
    if (update.action != Action::keep && operand.bytes < shape.bytes) [[unlikely]] {
        // Elements beyond the origin's are only fetched.
        check_fault(window, window.accumulate(remote.rank, *section, {Action::keep, {}, update.element}, {},
                                              result.first(shape.bytes), nullptr));
        check_fault(window, window.origin.flush(remote.rank, rma::Reach::origin));
        if (operand.bytes == 0) return;
        section->bytes = operand.bytes;
    }
    check_fault(window, window.accumulate(remote.rank, *section, update, operand,
                                          result.first(section->bytes), request));
}

const Datatype& predefined_type(DatatypeHandle handle) {
    const TypeObject& object = Call::object(handle, "datatype");
    if (!object.predefined) Call::fail(MPI_ERR_TYPE, "datatype is derived; it must be predefined");
    return object.type();
}

class AccessOperation final : public Operation {
public:
    // `begin` is used only while the operation is launched.
    AccessOperation(const WindowObject& object, FunctionRef<void(p2p::Request&)> begin)
        : Operation(request_, object.comm.get(), Persistence::once), window_(object.window), begin_(begin) {}

    void start() override { begin_(request_); }
    void report(Status* status) override {
        report_outcome({}, status);
        check_fault(*window_, outcome().fault);
    }

private:
    p2p::Request request_;
    Ref<Window> window_;
    FunctionRef<void(p2p::Request&)> begin_;
};

template <typename Begin>
int with_request(const char* procedure, WinHandle win, RequestHandle* request, Begin&& begin) {
    return enter_window(procedure, win, [&](WindowObject& object) {
        const auto start = [&](p2p::Request& own) { begin(*object.window, &own); };
        launch(make_ref<AccessOperation>(object, start), request);
    });
}

}  // namespace

int put(const void* origin_addr, Count origin_count, DatatypeHandle origin_datatype, int target_rank,
        Count target_disp, Count target_count, DatatypeHandle target_datatype, WinHandle win) {
    return enter_window("MPI_Put", win, [&](Window& window) {
        do_put(window, {origin_addr, origin_count, origin_datatype},
               {target_rank, target_disp, target_count, target_datatype}, nullptr);
    });
}

int rput(const void* origin_addr, Count origin_count, DatatypeHandle origin_datatype, int target_rank,
         Count target_disp, Count target_count, DatatypeHandle target_datatype, WinHandle win,
         RequestHandle* request) {
    return with_request("MPI_Rput", win, request, [&](Window& window, p2p::Request* own) {
        do_put(window, {origin_addr, origin_count, origin_datatype},
               {target_rank, target_disp, target_count, target_datatype}, own);
    });
}

int get(void* origin_addr, Count origin_count, DatatypeHandle origin_datatype, int target_rank,
        Count target_disp, Count target_count, DatatypeHandle target_datatype, WinHandle win) {
    return enter_window("MPI_Get", win, [&](Window& window) {
        do_get(window, {origin_addr, origin_count, origin_datatype},
               {target_rank, target_disp, target_count, target_datatype}, nullptr);
    });
}

int rget(void* origin_addr, Count origin_count, DatatypeHandle origin_datatype, int target_rank,
         Count target_disp, Count target_count, DatatypeHandle target_datatype, WinHandle win,
         RequestHandle* request) {
    return with_request("MPI_Rget", win, request, [&](Window& window, p2p::Request* own) {
        do_get(window, {origin_addr, origin_count, origin_datatype},
               {target_rank, target_disp, target_count, target_datatype}, own);
    });
}

int accumulate(const void* origin_addr, Count origin_count, DatatypeHandle origin_datatype, int target_rank,
               Count target_disp, Count target_count, DatatypeHandle target_datatype, OpHandle op,
               WinHandle win) {
    return enter_window("MPI_Accumulate", win, [&](Window& window) {
        do_accumulate(window, {origin_addr, origin_count, origin_datatype},
                      {target_rank, target_disp, target_count, target_datatype}, op);
    });
}

int raccumulate(const void* origin_addr, Count origin_count, DatatypeHandle origin_datatype, int target_rank,
                Count target_disp, Count target_count, DatatypeHandle target_datatype, OpHandle op,
                WinHandle win, RequestHandle* request) {
    return with_request("MPI_Raccumulate", win, request, [&](Window& window, p2p::Request*) {
        do_accumulate(window, {origin_addr, origin_count, origin_datatype},
                      {target_rank, target_disp, target_count, target_datatype}, op);
    });
}

int get_accumulate(const void* origin_addr, Count origin_count, DatatypeHandle origin_datatype,
                   void* result_addr, Count result_count, DatatypeHandle result_datatype, int target_rank,
                   Count target_disp, Count target_count, DatatypeHandle target_datatype, OpHandle op,
                   WinHandle win) {
    return enter_window("MPI_Get_accumulate", win, [&](Window& window) {
        do_get_accumulate(window, {origin_addr, origin_count, origin_datatype},
                          {result_addr, result_count, result_datatype},
                          {target_rank, target_disp, target_count, target_datatype}, op, nullptr);
    });
}

int rget_accumulate(const void* origin_addr, Count origin_count, DatatypeHandle origin_datatype,
                    void* result_addr, Count result_count, DatatypeHandle result_datatype, int target_rank,
                    Count target_disp, Count target_count, DatatypeHandle target_datatype, OpHandle op,
                    WinHandle win, RequestHandle* request) {
    return with_request("MPI_Rget_accumulate", win, request, [&](Window& window, p2p::Request* own) {
        do_get_accumulate(window, {origin_addr, origin_count, origin_datatype},
                          {result_addr, result_count, result_datatype},
                          {target_rank, target_disp, target_count, target_datatype}, op, own);
    });
}

int fetch_and_op(const void* origin_addr, void* result_addr, DatatypeHandle datatype, int target_rank,
                 Count target_disp, OpHandle op, WinHandle win) {
    return enter_window("MPI_Fetch_and_op", win, [&](Window& window) {
        predefined_type(datatype);
        if (!is_target(window, target_rank, "target_rank")) return;
        do_get_accumulate(window, {origin_addr, 1, datatype}, {result_addr, 1, datatype},
                          {target_rank, target_disp, 1, datatype}, op, nullptr);
    });
}

int compare_and_swap(const void* origin_addr, const void* compare_addr, void* result_addr,
                     DatatypeHandle datatype, int target_rank, Count target_disp, WinHandle win) {
    return enter_window("MPI_Compare_and_swap", win, [&](Window& window) {
        const auto& element = predefined_type(datatype).element();
        if (!element || element->type_class > datatype::TypeClass::integer)
            Call::fail(MPI_ERR_TYPE, "datatype must be an integer, logical or byte type");
        if (!is_target(window, target_rank, "target_rank")) return;
        const Buffer result = message_buffer(result_addr, 1, datatype, {.buffer = "result_addr"});
        std::array<std::byte, 2 * datatype::bytes_of(datatype::Number::int128)> operand;
        const Buffer replacement = message_buffer(origin_addr, 1, datatype, {.buffer = "origin_addr"});
        const Buffer expected = message_buffer(compare_addr, 1, datatype, {.buffer = "compare_addr"});
        copy_unlocked(runtime.lock, replacement, {operand.data(), result.bytes}, result.bytes);
        copy_unlocked(runtime.lock, expected, {&operand[result.bytes], result.bytes}, result.bytes);
        if (const auto section =
                section_of(window, {target_rank, target_disp, 1, datatype}, {}, result.bytes))
            check_fault(window,
                        window.accumulate(target_rank, *section, {Action::swap_if_equal, {}, *element},
                                          Buffer(operand.data(), 2 * result.bytes), result, nullptr));
    });
}

}  // namespace hawser::api
