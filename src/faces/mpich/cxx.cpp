// What MPICH's C++ library has besides its classes' virtual functions.
#include "faces/cxx/callbacks.hpp"

namespace MPI {

namespace api = hawser::api;
namespace cxx = hawser::cxx;

class HAWSER_EXPORT Exception {
public:
    explicit Exception(int error) : code(error) {}
    virtual ~Exception() = default;

    int code;
    char text[native::MPI_MAX_ERROR_STRING]{};
};

namespace {

const Intracomm& world() {
    static const Intracomm object(HandleCodec<Kind::comm>::out(api::MPI_COMM_WORLD));
    return object;
}

// To C, ERRORS_THROW_EXCEPTIONS is a handler that returns.
template <typename Native>
void throw_if_asked(int (*get_errhandler)(Native, MPI_Errhandler*), Native object, int code) {
    MPI_Errhandler handler = 0;
    if (get_errhandler(object, &handler) != api::MPI_SUCCESS) return;
    if (HandleCodec<Kind::errhandler>::in(handler) == api::errors_throw_exceptions) throw Exception(code);
    MPI_Errhandler_free(&handler);
}

void check(int code) {
    if (code != api::MPI_SUCCESS) cxx::after_error(code);
}

// Calls a function whose last parameter is its one result.
template <typename Result = int, typename Function, typename... Arguments>
Result result_of(Function* function, Arguments... arguments) {
    Result result{};
    check(function(arguments..., &result));
    return result;
}

template <typename Create, typename Copy, typename Erase>
int new_keyval(Create* create, Copy* copy, Erase* erase, void* extra) {
    int keyval = native::MPI_KEYVAL_INVALID;
    check(cxx::create_keyval(create, cxx::copier(copy), cxx::deleter(erase), extra, keyval));
    return keyval;
}

}  // namespace

void Comm::Call_errhandler(int code) const {
    MPI_Comm_call_errhandler(handle, code);
    cxx::after_error(*this, code);
}

void File::Call_errhandler(int code) const {
    MPI_File_call_errhandler(handle, code);
    cxx::after_error(*this, code);
}

Intercomm Comm::Get_parent() { return Intercomm(result_of<MPI_Comm>(MPI_Comm_get_parent)); }
Intercomm Comm::Join(int socket) { return Intercomm(result_of<MPI_Comm>(MPI_Comm_join, socket)); }

int Comm::Create_keyval(int (*copy)(const Comm&, int, void*, void*, void*, bool&),
                        int (*erase)(Comm&, int, void*, void*), void* extra) {
    return new_keyval(MPI_Comm_create_keyval, copy, erase, extra);
}
int Datatype::Create_keyval(int (*copy)(const Datatype&, int, void*, void*, void*, bool&),
                            int (*erase)(Datatype&, int, void*, void*), void* extra) {
    return new_keyval(MPI_Type_create_keyval, copy, erase, extra);
}
int Win::Create_keyval(int (*copy)(const Win&, int, void*, void*, void*, bool&),
                       int (*erase)(Win&, int, void*, void*), void* extra) {
    return new_keyval(MPI_Win_create_keyval, copy, erase, extra);
}

Grequest Grequest::Start(int (*query)(void*, Status&), int (*free)(void*), int (*cancel)(void*, bool),
                         void* extra) {
    using cxx::Generalized;
    handle = result_of<MPI_Request>(
        MPI_Grequest_start, Generalized::on_query, Generalized::on_free, Generalized::on_cancel,
        std::make_unique<Generalized>(Generalized{extra, query, free, cancel}).release());
    return *this;
}

#pragma GCC visibility push(default)

Errhandler ERRORS_THROW_EXCEPTIONS(user_mark | api::errors_throw_exceptions.bits);

extern const int COMBINER_HVECTOR_INTEGER = 5;
extern const int COMBINER_HINDEXED_INTEGER = 8;
extern const int COMBINER_STRUCT_INTEGER = 11;

void MPIR_Call_world_errhand(int code) { cxx::after_error(code); }

void Init() { check(MPI_Init(nullptr, nullptr)); }
void Init(int& count, char**& arguments) { check(MPI_Init(&count, &arguments)); }
int Init_thread(int required) { return result_of(MPI_Init_thread, nullptr, nullptr, required); }
int Init_thread(int& count, char**& arguments, int required) {
    return result_of(MPI_Init_thread, &count, &arguments, required);
}
void Finalize() { check(MPI_Finalize()); }
bool Is_initialized() { return result_of(MPI_Initialized); }
bool Is_finalized() { return result_of(MPI_Finalized); }
bool Is_thread_main() { return result_of(MPI_Is_thread_main); }
int Query_thread() { return result_of(MPI_Query_thread); }
void Get_version(int& version, int& subversion) { check(MPI_Get_version(&version, &subversion)); }
void Get_processor_name(char* name, int& length) { check(MPI_Get_processor_name(name, &length)); }
double Wtime() { return MPI_Wtime(); }
double Wtick() { return MPI_Wtick(); }
void Pcontrol(int level, ...) { check(MPI_Pcontrol(level)); }

int Add_error_class() { return result_of(MPI_Add_error_class); }
int Add_error_code(int error_class) { return result_of(MPI_Add_error_code, error_class); }
void Add_error_string(int code, const char* text) { check(MPI_Add_error_string(code, text)); }
int Get_error_class(int code) { return result_of(MPI_Error_class, code); }
void Get_error_string(int code, char* text, int& length) { check(MPI_Error_string(code, text, &length)); }

void* Alloc_mem(MPI_Aint size, const Info& info) {
    return result_of<void*>(MPI_Alloc_mem, size, info.handle);
}
void Free_mem(void* memory) { check(MPI_Free_mem(memory)); }
MPI_Aint Get_address(const void* location) { return result_of<MPI_Aint>(MPI_Get_address, location); }
void Attach_buffer(void* buffer, int size) { check(MPI_Buffer_attach(buffer, size)); }
int Detach_buffer(void*& buffer) { return result_of(MPI_Buffer_detach, &buffer); }
void Compute_dims(int nodes, int count, int* dimensions) { check(MPI_Dims_create(nodes, count, dimensions)); }

void Open_port(const Info& info, char* port) { check(MPI_Open_port(info.handle, port)); }
void Close_port(const char* port) { check(MPI_Close_port(port)); }
void Lookup_name(const char* service, const Info& info, char* port) {
    check(MPI_Lookup_name(service, info.handle, port));
}
void Publish_name(const char* service, const Info& info, const char* port) {
    check(MPI_Publish_name(service, info.handle, port));
}
void Unpublish_name(const char* service, const Info& info, const char* port) {
    check(MPI_Unpublish_name(service, info.handle, port));
}

// MPI_Offset is long in some builds of MPICH, and long long in others.
template <typename Offset>
using Conversion = int(void*, Datatype&, int, void*, Offset, void*);
using Extent = int(const Datatype&, MPI_Aint&, void*);

void Register_datarep(const char* name, Conversion<long>* read, Conversion<long>* write, Extent* extent,
                      void* extra) {
    check(cxx::register_datarep(name, read, write, extent, extra));
}
void Register_datarep(const char* name, Conversion<long long>* read, Conversion<long long>* write,
                      Extent* extent, void* extra) {
    check(cxx::register_datarep(name, read, write, extent, extra));
}

#pragma GCC visibility pop

}  // namespace MPI

namespace hawser::cxx {

void after_error(const MPI::Comm& comm, int code) {
    MPI::throw_if_asked(MPI_Comm_get_errhandler, comm.handle, code);
}
void after_error(const MPI::Win& win, int code) {
    MPI::throw_if_asked(MPI_Win_get_errhandler, win.handle, code);
}
void after_error(const MPI::File& file, int code) {
    MPI::throw_if_asked(MPI_File_get_errhandler, file.handle, code);
}
void after_error(int code) { after_error(MPI::world(), code); }

}  // namespace hawser::cxx
