// Has objects that C's functions made call the program's functions as C++, with objects for handles.
#pragma once

#include <forward_list>
#include <mutex>

#include "api/core/lasting.hpp"
#include "api/language/bindings.hpp"
#include "api/procedures.hpp"
#include "faces/callbacks.hpp"
#include "faces/cxx/support.hpp"

namespace hawser::cxx {

// Calls `use` with an object of the class that the handle has.
template <typename Class, typename Use>
auto with_object(std::uint32_t bits, const Use& use) {
    if constexpr (std::is_same_v<Class, MPI::Comm>) {
        const MPI_Comm comm = HandleCodec<Kind::comm>::out({bits});
        int is_inter = 0;
        int topology = api::MPI_UNDEFINED;
        api::comm_test_inter({bits}, &is_inter);
        api::topo_test({bits}, &topology);
        MPI::Intercomm inter(comm);
        MPI::Cartcomm cartesian(comm);
        MPI::Graphcomm graph(comm);
        MPI::Intracomm plain(comm);
        if (is_inter) return use(inter);
        if (topology == api::MPI_CART) return use(cartesian);
        return topology == api::MPI_GRAPH ? use(graph) : use(plain);
    } else {
        constexpr Kind kind = std::is_same_v<Class, MPI::Win>    ? Kind::win
                              : std::is_same_v<Class, MPI::File> ? Kind::file
                                                                 : Kind::datatype;
        Class object(HandleCodec<kind>::out({bits}));
        return use(object);
    }
}

inline void adopt_op(MPI_Op op, MPI::UserFunction* reduce) {
    const auto trampoline = [](AnyFunction function, const void* in, void* inout, Count count,
                               api::DatatypeHandle type, Count extent) {
        const MPI::Datatype datatype(HandleCodec<Kind::datatype>::out(type));
        for (Count done = 0; done < count; done += INT_MAX) {
            restored<MPI::UserFunction>(function)(
                static_cast<const char*>(in) + done * extent, static_cast<char*>(inout) + done * extent,
                static_cast<int>(std::min<Count>(count - done, INT_MAX)), datatype);
        }
    };
    api::replace_callback(HandleCodec<Kind::op>::in(op), {erased(reduce), trampoline});
}

inline int create_op(MPI::UserFunction* reduce, bool commute, MPI_Op& op) {
    const int code = MPI_Op_create(restored<MPI_User_function>(erased(reduce)), commute, &op);
    if (code == api::MPI_SUCCESS) adopt_op(op, reduce);
    return code;
}

template <typename Class, typename InC>
MPI::Errhandler create_errhandler(int (*create)(InC*, MPI_Errhandler*), void (*handler)(Class&, int*, ...)) {
    const auto trampoline = [](AnyFunction function, std::uint32_t bits, int* code) {
        int native_code = ErrorCodec::out(*code);
        with_object<Class>(bits, [&](Class& object) {
            reinterpret_cast<decltype(handler)>(function)(object, &native_code);
        });
    };
    MPI::Errhandler result(HandleCodec<Kind::errhandler>::out(api::MPI_ERRHANDLER_NULL));
    const int code = create(restored<InC>(erased(handler)), &result.handle);
    if (code == api::MPI_SUCCESS)
        api::replace_callback(HandleCodec<Kind::errhandler>::in(result.handle),
                              {erased(handler), trampoline});
    check(result, code);
    return result;
}

template <typename Class, typename Value>
api::CopyCallback copier(int (*copy)(const Class&, int, void*, Value*, void*, bool&)) {
    return {erased(copy), [](AnyFunction function, std::uint32_t bits, int keyval, void* extra, void* in,
                             void** out, int* flag) {
                bool wanted = false;
                const int code = with_object<Class>(bits, [&](Class& object) {
                    return reinterpret_cast<decltype(copy)>(function)(object, keyval, extra, in, out, wanted);
                });
                *flag = wanted;
                return ErrorCodec::in(code);
            }};
}

template <typename Class>
api::DeleteCallback deleter(int (*erase)(Class&, int, void*, void*)) {
    return {erased(erase),
            [](AnyFunction function, std::uint32_t bits, int keyval, void* value, void* extra) {
                return ErrorCodec::in(with_object<Class>(bits, [&](Class& object) {
                    return reinterpret_cast<decltype(erase)>(function)(object, keyval, value, extra);
                }));
            }};
}

template <typename Create>
int create_keyval(Create* create, api::CopyCallback copy, api::DeleteCallback erase, void* extra,
                  int& keyval) {
    const int code = create(nullptr, nullptr, &keyval, extra);
    if (code == api::MPI_SUCCESS) api::replace_callbacks(keyval, copy, erase);
    return code;
}

// C's extra state for a generalised request. Open MPI's header makes it, in this layout.
struct Generalized {
    static int on_query(void* state, MPI_Status* status) {
        const auto& self = *static_cast<Generalized*>(state);
        MPI::Status object(*status);
        const int code = self.query(self.extra, object);
        *status = object.handle;
        return code;
    }
    static int on_free(void* state) {
        const std::unique_ptr<Generalized> self(static_cast<Generalized*>(state));
        return self->free(self->extra);
    }
    static int on_cancel(void* state, int complete) {
        const auto& self = *static_cast<Generalized*>(state);
        return self.cancel(self.extra, complete != 0);
    }

    void* extra;
    int (*query)(void*, MPI::Status&);
    int (*free)(void*);
    int (*cancel)(void*, bool);
};

// MPICH's callbacks for data representations return a code, and Open MPI's nothing.
template <typename Result, typename... Parameters, typename... Arguments>
int code_of(Result (*function)(Parameters...), Arguments&&... arguments) {
    if constexpr (std::is_void_v<Result>) {
        function(arguments...);
        return api::MPI_SUCCESS;
    } else {
        return function(arguments...);
    }
}

// A conversion may be C's, which takes a pointer for the datatype.
template <typename Result, typename Type, typename Offset>
int convert(Result (*function)(void*, Type, int, void*, Offset, void*), void* memory, MPI_Datatype type,
            int count, void* file, Count position, void* extra) {
    if constexpr (std::is_pointer_v<Type>) {
        return function(memory, reinterpret_cast<Type>(type), count, file, position, extra);
    } else {
        return code_of(function, memory, MPI::Datatype(type), count, file, position, extra);
    }
}

template <typename Read, typename Write, typename Extent>
int register_datarep(const char* name, Read* read, Write* write, Extent* extent, void* extra) {
    struct Functions {
        Read* read;
        Write* write;
        Extent* extent;
        void* extra;
    };
    const auto on_read = [](void* memory, MPI_Datatype type, int count, void* file, Count position,
                            void* state) {
        const auto& self = *static_cast<Functions*>(state);
        return convert(self.read, memory, type, count, file, position, self.extra);
    };
    const auto on_write = [](void* memory, MPI_Datatype type, int count, void* file, Count position,
                             void* state) {
        const auto& self = *static_cast<Functions*>(state);
        return convert(self.write, memory, type, count, file, position, self.extra);
    };
    const auto on_extent = [](MPI_Datatype type, Count* bytes, void* state) {
        const auto& self = *static_cast<Functions*>(state);
        return code_of(self.extent, MPI::Datatype(type), *bytes, self.extra);
    };
    // MPI has no way to withdraw a representation.
    static std::mutex mutex;
    const std::lock_guard guard(mutex);
    Functions& kept =
        api::lasting<std::forward_list<Functions>>().emplace_front(Functions{read, write, extent, extra});
    return MPI_Register_datarep(name, read ? +on_read : nullptr, write ? +on_write : nullptr, on_extent,
                                &kept);
}

}  // namespace hawser::cxx
