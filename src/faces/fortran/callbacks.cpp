#include "faces/fortran/callbacks.hpp"

#include <algorithm>
#include <limits>

#include "api/attribute/value.hpp"
#include "api/constants.hpp"
#include "api/language/bindings.hpp"

namespace hawser::fortran {
namespace {

template <typename Length>
void reduce(AnyFunction function, const void* in, void* inout, Count count, api::DatatypeHandle type,
            Count extent) {
    for (Count done = 0; done < count;) {
        const Count step = std::min<Count>(count - done, std::numeric_limits<Length>::max());
        auto length = static_cast<Length>(step);
        int datatype = Handles<Kind::datatype>::from_inside(type);
        call(function, static_cast<const char*>(in) + done * extent,
             static_cast<char*>(inout) + done * extent, &length, &datatype);
        done += step;
    }
}

template <Kind K>
void handle_error(AnyFunction function, std::uint32_t object, int* code) {
    int handle = Handles<K>::from_inside({object});
    const int given = error_from_inside(*code);
    int native_code = given;
    call(function, &handle, &native_code);
    if (native_code != given) *code = error_inside(native_code);
}

template <Kind K, typename Integer>
int copy_attribute(AnyFunction function, std::uint32_t object, int keyval, void* extra, void* in, void** out,
                   int* flag) {
    int handle = Handles<K>::from_inside({object});
    auto state = static_cast<Integer>(reinterpret_cast<Count>(extra));
    auto value = static_cast<Integer>(api::attribute_as_integer(in));
    Integer copy = 0;
    const int code = error_inside(call_for_code(function, &handle, &keyval, &state, &value, &copy, flag));
    if (code == api::MPI_SUCCESS && *flag) *out = api::new_integer_cell(copy);
    return code;
}

template <Kind K, typename Integer>
int delete_attribute(AnyFunction function, std::uint32_t object, int keyval, void* attribute, void* extra) {
    int handle = Handles<K>::from_inside({object});
    auto state = static_cast<Integer>(reinterpret_cast<Count>(extra));
    auto value = static_cast<Integer>(api::attribute_as_integer(attribute));
    return error_inside(call_for_code(function, &handle, &keyval, &value, &state));
}

}  // namespace

template <typename Length>
void adopt_op(int op, AnyFunction function) {
    api::replace_callback(Handles<Kind::op>::inside(op), {function, reduce<Length>});
}

template void adopt_op<int>(int, AnyFunction);
template void adopt_op<Count>(int, AnyFunction);

template <Kind K>
void adopt_errhandler(int errhandler, AnyFunction function) {
    api::replace_callback(Handles<Kind::errhandler>::inside(errhandler), {function, handle_error<K>});
}

template void adopt_errhandler<Kind::comm>(int, AnyFunction);
template void adopt_errhandler<Kind::file>(int, AnyFunction);
template void adopt_errhandler<Kind::session>(int, AnyFunction);
template void adopt_errhandler<Kind::win>(int, AnyFunction);

template <Kind K, typename Integer>
void adopt_keyval(int keyval, AnyFunction copy, AnyFunction erase) {
    api::replace_callbacks(keyval, {copy, copy_attribute<K, Integer>}, {erase, delete_attribute<K, Integer>});
}

template void adopt_keyval<Kind::comm, int>(int, AnyFunction, AnyFunction);
template void adopt_keyval<Kind::comm, Count>(int, AnyFunction, AnyFunction);
template void adopt_keyval<Kind::datatype, Count>(int, AnyFunction, AnyFunction);
template void adopt_keyval<Kind::win, Count>(int, AnyFunction, AnyFunction);

}  // namespace hawser::fortran
