// The members that both faces' C++ libraries define in the same way.
#include "faces/cxx/callbacks.hpp"

namespace MPI {

namespace cxx = hawser::cxx;

void Op::Init(UserFunction* function, bool commute) {
    cxx::check(*this, cxx::create_op(function, commute, handle));
}

void Datatype::Unpack(const void* packed, int size, void* buffer, int count, int& position,
                      const Comm& comm) const {
    cxx::check(comm, MPI_Unpack(packed, size, &position, buffer, count, handle, comm.handle));
}

void Win::Call_errhandler(int code) const {
    MPI_Win_call_errhandler(handle, code);
    cxx::after_error(*this, code);
}

Errhandler Comm::Create_errhandler(void (*handler)(Comm&, int*, ...)) {
    return cxx::create_errhandler(MPI_Comm_create_errhandler, handler);
}
Errhandler File::Create_errhandler(void (*handler)(File&, int*, ...)) {
    return cxx::create_errhandler(MPI_File_create_errhandler, handler);
}
Errhandler Win::Create_errhandler(void (*handler)(Win&, int*, ...)) {
    return cxx::create_errhandler(MPI_Win_create_errhandler, handler);
}

}  // namespace MPI
