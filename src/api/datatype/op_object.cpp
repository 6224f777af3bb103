#include "api/datatype/op_object.hpp"

#include "api/core/modules.hpp"
#include "api/datatype/host_mirrors.hpp"
#include "api/language/tolerances.hpp"
#include "api/procedures.hpp"

namespace hawser::api {
namespace {

using datatype::Operator;

class BoundFunction final : public datatype::UserFunction {
public:
    BoundFunction(ReduceCallback function, TypeObject& type) : function_(function), lent_(type) {}

    void apply(const void* in, void* inout, std::int64_t count) const override {
        const Unlocked unlocked(runtime.lock);
        function_(in, inout, count, lent_.object->handle, lent_.object->type().extent());
    }

private:
    ReduceCallback function_;
    LentType lent_;
};

[[gnu::noinline]] datatype::Reduction user_reduction(const OpObject& op, DatatypeHandle handle) {
    TypeObject& type = Call::object(handle, "datatype");
    return {type.type(), make_ref<BoundFunction>(op.function, type), op.commutative};
}

[[gnu::noinline]] void reduce_on_device(const datatype::Reduction& operation, const void* in, void* inout,
                                        Count count) {
    HostMirrors mirrors;
    in = mirrors.elements(operation.type(), in, count, HostMirrors::Use::reads);
    inout = mirrors.elements(operation.type(), inout, count, HostMirrors::Use::updates);
    mirrors.copy_in();
    operation.apply(in, inout, count);
    mirrors.copy_out();
}

void define_operation(OpHandle handle, const char* name, std::optional<Operator> predefined) {
    const auto object = make_ref<OpObject>();
    object->name = name;
    object->predefined = predefined;
    object->commutative = predefined.has_value();
    runtime.handles.define(handle, object);
}

}  // namespace

void fail_on_operation(const OpObject& op, DatatypeHandle handle) {
    if (!op.predefined) Call::fail(MPI_ERR_OP, "op is {}, which only one-sided operations may use", op.name);
    const TypeObject& type = Call::object(handle, "datatype");
    if (!type.type().element())
        Call::fail(MPI_ERR_OP, "op is {}, which is not defined on a datatype that mixes predefined types",
                   op.name);
    Call::fail(MPI_ERR_OP, "op is {}, which is not defined on {}", op.name,
               type.recipe() ? "this datatype's elements" : type.name.c_str());
}

std::optional<datatype::Element> byte_as_number(Operator op,
                                                const std::optional<datatype::Element>& element) {
    constexpr datatype::Element number{datatype::TypeClass::integer, datatype::Number::uint8};
    if (!element || element->type_class != datatype::TypeClass::byte || !find_kernel(op, number))
        return std::nullopt;
    return number;
}

void define_operations() {
    define_operation(MPI_SUM, "MPI_SUM", Operator::sum);
    define_operation(MPI_PROD, "MPI_PROD", Operator::product);
    define_operation(MPI_MIN, "MPI_MIN", Operator::minimum);
    define_operation(MPI_MAX, "MPI_MAX", Operator::maximum);
    define_operation(MPI_BAND, "MPI_BAND", Operator::bit_and);
    define_operation(MPI_BOR, "MPI_BOR", Operator::bit_or);
    define_operation(MPI_BXOR, "MPI_BXOR", Operator::bit_xor);
    define_operation(MPI_LAND, "MPI_LAND", Operator::logical_and);
    define_operation(MPI_LOR, "MPI_LOR", Operator::logical_or);
    define_operation(MPI_LXOR, "MPI_LXOR", Operator::logical_xor);
    define_operation(MPI_MINLOC, "MPI_MINLOC", Operator::minimum_location);
    define_operation(MPI_MAXLOC, "MPI_MAXLOC", Operator::maximum_location);
    define_operation(MPI_REPLACE, "MPI_REPLACE", std::nullopt);
    define_operation(MPI_NO_OP, "MPI_NO_OP", std::nullopt);
}

datatype::Reduction reduction(OpHandle op, DatatypeHandle type) {
    const datatype::Datatype& layout = committed_type(type, "datatype");
    const OpObject& object = Call::object(op, "op");
    if (object.predefined) [[likely]] {
        const auto kernel = layout.element() ? find_kernel(*object.predefined, *layout.element()) : nullptr;
        if (kernel || layout.size() == 0) return {layout, kernel};
        if (const auto number = byte_as_number(*object.predefined, layout.element());
            number && tolerated(tolerance::byte_arithmetic))
            return {layout, find_kernel(*object.predefined, *number)};
    } else if (object.function) {
        return user_reduction(object, type);
    }
    fail_on_operation(object, type);
}

int op_create(ReduceCallback user_fn, int commute, OpHandle* op) {
    return enter("MPI_Op_create", [&](Call& call) {
        call.engine();
        if (!user_fn) call.fail(MPI_ERR_ARG, "user_fn is a null pointer");
        OpHandle& result = call.out(op, "op");
        const auto object = make_ref<OpObject>();
        object->function = user_fn;
        object->commutative = commute != 0;
        result = runtime.handles.add<Kind::op>(object);
    });
}

int op_free(OpHandle* op) {
    return enter("MPI_Op_free", [&](Call& call) {
        const OpObject& object = call.object(call.out(op, "op"), "op");
        if (op->predefined())
            call.fail(MPI_ERR_OP, "op is {}, which is predefined and cannot be freed", object.name);
        runtime.handles.remove(std::exchange(*op, MPI_OP_NULL));
    });
}

int op_commutative(OpHandle op, int* commute) {
    return enter("MPI_Op_commutative",
                 [&](Call& call) { call.out(commute, "commute") = call.object(op, "op").commutative; });
}

[[gnu::flatten]] int reduce_local(const void* inbuf, void* inoutbuf, Count count, DatatypeHandle datatype,
                                  OpHandle op) {
    return enter("MPI_Reduce_local", [&](Call& call) {
        const auto operation = reduction(op, datatype);
        const auto in = message_buffer(inbuf, count, datatype, {.buffer = "inbuf"});
        const auto inout = message_buffer(inoutbuf, count, datatype, {.buffer = "inoutbuf"});
        if (inbuf == inoutbuf && in.bytes != 0 && !tolerated(tolerance::aliased_reduce_local))
            call.fail(MPI_ERR_BUFFER, "inbuf and inoutbuf are the same buffer");
        if (in.on_device() || inout.on_device()) [[unlikely]]
            return reduce_on_device(operation, inbuf, inoutbuf, count);
        operation.apply(inbuf, inoutbuf, count);
    });
}

}  // namespace hawser::api
