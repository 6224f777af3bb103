// Wraps the program's functions with trampolines that call them in their own ABI's terms.
#pragma once

#include "faces/codecs.hpp"

namespace hawser::face {

using AnyFunction = void (*)();

template <typename Function>
AnyFunction erased(Function* function) {
    return reinterpret_cast<AnyFunction>(function);
}

template <typename Function>
Function* restored(AnyFunction function) {
    return reinterpret_cast<Function*>(function);
}

// What each ABI's MPI_COMM_DUP_FN does.
inline int duplicate_attribute(void* value, void* copy, int* flag) {
    *static_cast<void**>(copy) = value;
    *flag = 1;
    return api::MPI_SUCCESS;
}

template <Kind K, typename Function>
api::CopyCallback copy_callback(Function* copy) {
    return {erased(copy), [](AnyFunction function, std::uint32_t object, int keyval, void* extra, void* in,
                             void** out, int* flag) {
                // The standard ABI's DUP_FN constants are the number 1.
                if (reinterpret_cast<std::uintptr_t>(function) == 1)
                    return duplicate_attribute(in, out, flag);
                return ErrorCodec::in(restored<Function>(function)(
                    HandleCodec<K>::out({object}), KeyvalCodec::out(keyval), extra, in, out, flag));
            }};
}

template <Kind K, typename Function>
api::DeleteCallback delete_callback(Function* remove) {
    return {erased(remove),
            [](AnyFunction function, std::uint32_t object, int keyval, void* value, void* extra) {
                return ErrorCodec::in(restored<Function>(function)(HandleCodec<K>::out({object}),
                                                                   KeyvalCodec::out(keyval), value, extra));
            }};
}

template <Kind K, typename Function>
api::ErrorCallback error_callback(Function* handler) {
    return {erased(handler), [](AnyFunction function, std::uint32_t object, int* code) {
                auto handle = HandleCodec<K>::out({object});
                const int given = ErrorCodec::out(*code);
                int native_code = given;
                // A handler written for Open MPI may read a message and a null pointer after the code.
                restored<Function>(function)(&handle, &native_code, "", nullptr);
                if (native_code != given) *code = ErrorCodec::in(native_code);
            }};
}

template <typename Length>
api::ReduceCallback reduce_callback(void (*reduce)(void*, void*, Length*, MPI_Datatype*)) {
    return {erased(reduce), [](AnyFunction function, const void* in, void* inout, Count count,
                               api::DatatypeHandle type, Count extent) {
                constexpr Count most = sizeof(Length) == sizeof(Count) ? INT64_MAX : INT_MAX;
                for (Count done = 0; done < count;) {
                    const Count step = count - done < most ? count - done : most;
                    auto length = static_cast<Length>(step);
                    MPI_Datatype datatype = HandleCodec<Kind::datatype>::out(type);
                    reinterpret_cast<decltype(reduce)>(function)(
                        static_cast<char*>(const_cast<void*>(in)) + done * extent,
                        static_cast<char*>(inout) + done * extent, &length, &datatype);
                    done += step;
                }
            }};
}

template <typename Function>
api::QueryCallback query_callback(Function* query) {
    return {erased(query), [](AnyFunction function, void* extra, Status* status) {
                MPI_Status native_status{};
                store<StatusCodec>(*status, native_status);
                const int error = native_status.error;
                const int code = restored<Function>(function)(extra, &native_status);
                Status result = StatusCodec::in(native_status);
                if (native_status.error == error) result.error = status->error;
                *status = result;
                return ErrorCodec::in(code);
            }};
}

template <typename Function>
api::FreeCallback free_callback(Function* release) {
    return {erased(release), [](AnyFunction function, void* extra) {
                return ErrorCodec::in(restored<Function>(function)(extra));
            }};
}

template <typename Function>
api::CancelCallback cancel_callback(Function* cancel) {
    return {erased(cancel), [](AnyFunction function, void* extra, int complete) {
                return ErrorCodec::in(restored<Function>(function)(extra, complete));
            }};
}

using SafetyCodec = NamedCodec<native::t_cb_safety_pairs>;

template <typename Function>
api::EventCallback event_callback(Function* listener) {
    return {erased(listener),
            [](AnyFunction function, void* instance, void* registration, int safety, void* data) {
                restored<Function>(function)(instance, registration, SafetyCodec::out(safety), data);
            }};
}

template <typename Function>
api::ReleasedCallback released_callback(Function* released) {
    return {erased(released), [](AnyFunction function, void* registration, int safety, void* data) {
                restored<Function>(function)(registration, SafetyCodec::out(safety), data);
            }};
}

template <typename Function>
api::DroppedCallback dropped_callback(Function* dropped) {
    return {erased(dropped),
            [](AnyFunction function, Count count, void* registration, int source, int safety, void* data) {
                restored<Function>(function)(count, registration, source, SafetyCodec::out(safety), data);
            }};
}

template <typename Function>
api::ExtentCallback extent_callback(Function* measure) {
    return {erased(measure), [](AnyFunction function, api::DatatypeHandle type, Count* extent, void* extra) {
                return ErrorCodec::in(
                    restored<Function>(function)(HandleCodec<Kind::datatype>::out(type), extent, extra));
            }};
}

template <typename Length>
api::ConversionCallback conversion_callback(int (*convert)(void*, MPI_Datatype, Length, void*, Count,
                                                           void*)) {
    return {erased(convert), [](AnyFunction function, void* buffer, api::DatatypeHandle type, Count count,
                                void* file_data, Count position, void* extra) {
                return ErrorCodec::in(reinterpret_cast<decltype(convert)>(function)(
                    buffer, HandleCodec<Kind::datatype>::out(type), static_cast<Length>(count), file_data,
                    position, extra));
            }};
}

}  // namespace hawser::face
