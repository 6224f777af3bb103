// What Open MPI 4's C++ library has besides its classes' virtual functions.
#include <cstdlib>

#include "faces/cxx/callbacks.hpp"

namespace hawser::cxx {

// Here C's functions throw by themselves.
void after_error(const MPI::Comm&, int) {}
void after_error(const MPI::Win&, int) {}
void after_error(const MPI::File&, int) {}
void after_error(int) {}

}  // namespace hawser::cxx

namespace MPI {

namespace api = hawser::api;
namespace cxx = hawser::cxx;

namespace {

template <Kind K, typename Create, typename Copy, typename Erase>
int new_keyval(Create* create, AnyFunction c_copy, AnyFunction c_erase, Copy* copy, Erase* erase, void* extra,
               int& keyval) {
    // All the C types of one role are alike, as all handles are.
    return cxx::create_keyval(
        create, c_copy ? copy_callback<K>(restored<MPI_Copy_function>(c_copy)) : cxx::copier(copy),
        c_erase ? delete_callback<K>(restored<MPI_Delete_function>(c_erase)) : cxx::deleter(erase), extra,
        keyval);
}

}  // namespace

Comm::Comm() : Comm_Null(HandleCodec<Kind::comm>::out(api::MPI_COMM_NULL)) {}
Comm::Comm(const Comm_Null& other) : Comm_Null(other) {}

void File::Close() { MPI_File_close(&handle); }

int Comm::do_create_keyval(CCopy<ompi_communicator_t>* c_copy, CErase<ompi_communicator_t>* c_erase,
                           CxxCopy<Comm, void>* copy, CxxErase<Comm>* erase, void* extra, int& keyval) {
    return new_keyval<Kind::comm>(MPI_Comm_create_keyval, erased(c_copy), erased(c_erase), copy, erase, extra,
                                  keyval);
}

int Datatype::do_create_keyval(CCopy<ompi_datatype_t>* c_copy, CErase<ompi_datatype_t>* c_erase,
                               CxxCopy<Datatype, const void>* copy, CxxErase<Datatype>* erase, void* extra,
                               int& keyval) {
    return new_keyval<Kind::datatype>(MPI_Type_create_keyval, erased(c_copy), erased(c_erase), copy, erase,
                                      extra, keyval);
}

int Win::do_create_keyval(CCopy<ompi_win_t>* c_copy, CErase<ompi_win_t>* c_erase, CxxCopy<Win, void>* copy,
                          CxxErase<Win>* erase, void* extra, int& keyval) {
    return new_keyval<Kind::win>(MPI_Win_create_keyval, erased(c_copy), erased(c_erase), copy, erase, extra,
                                 keyval);
}

#pragma GCC visibility push(default)

Errhandler ERRORS_THROW_EXCEPTIONS(HandleCodec<Kind::errhandler>::out(api::errors_throw_exceptions));

// MPI::Init calls it, to set up that handler.
void InitializeIntercepts() {}

using Conversion = void(void*, Datatype&, int, void*, long long, void*);
using CConversion = int(void*, ompi_datatype_t*, int, void*, long long, void*);
using Extent = void(const Datatype&, MPI_Aint&, void*);

void Register_datarep(const char* name, Conversion* read, Conversion* write, Extent* extent, void* extra) {
    cxx::register_datarep(name, read, write, extent, extra);
}
void Register_datarep(const char* name, Conversion* read, CConversion* write, Extent* extent, void* extra) {
    cxx::register_datarep(name, read, write, extent, extra);
}
void Register_datarep(const char* name, CConversion* read, Conversion* write, Extent* extent, void* extra) {
    cxx::register_datarep(name, read, write, extent, extra);
}
void Register_datarep(const char* name, CConversion* read, CConversion* write, Extent* extent, void* extra) {
    cxx::register_datarep(name, read, write, extent, extra);
}

extern "C" {

// MPI::Op::Init makes an operation of the first of these, and at once gives it its function by the second.
void ompi_mpi_cxx_op_intercept() { std::abort(); }
void ompi_op_set_cxx_callback(MPI_Op op, UserFunction* function) { cxx::adopt_op(op, function); }

int ompi_mpi_cxx_grequest_query_fn_intercept(void* state, MPI_Status* status) {
    return cxx::Generalized::on_query(state, status);
}
int ompi_mpi_cxx_grequest_free_fn_intercept(void* state) { return cxx::Generalized::on_free(state); }
int ompi_mpi_cxx_grequest_cancel_fn_intercept(void* state, int complete) {
    return cxx::Generalized::on_cancel(state, complete);
}

}  // extern "C"

#pragma GCC visibility pop

}  // namespace MPI
