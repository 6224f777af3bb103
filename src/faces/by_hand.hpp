// The procedures that spec/ marks `local` or `custom`. They take and return native values.
#pragma once

#include "faces/codecs.hpp"

namespace hawser::face::by_hand {

int abi_get_info(MPI_Info* info);
int abi_get_version(int* major, int* minor);
int get_version(int* version, int* subversion);
int comm_get_attr(MPI_Comm comm, int keyval, void* value, int* flag);
int win_get_attr(MPI_Win win, int keyval, void* value, int* flag);
int comm_split_type(MPI_Comm comm, int split_type, int key, MPI_Info info, MPI_Comm* newcomm);
int type_get_contents(MPI_Datatype datatype, Count max_integers, Count max_addresses, Count max_large_counts,
                      Count max_datatypes, int* integers, Count* addresses, Count* large_counts,
                      MPI_Datatype* datatypes, Width width);

int type_extent(MPI_Datatype datatype, Count* extent);
int type_lb(MPI_Datatype datatype, Count* bound);
int type_ub(MPI_Datatype datatype, Count* bound);

int status_get_error(const MPI_Status* status, int* error);
int status_get_source(const MPI_Status* status, int* source);
int status_get_tag(const MPI_Status* status, int* tag);
int status_set_error(MPI_Status* status, int error);
int status_set_source(MPI_Status* status, int source);
int status_set_tag(MPI_Status* status, int tag);
// A status has one layout in C and in both Fortran bindings.
int copy_status(const void* from, void* to);

int query_gpu_support(int gpu_type, int* is_supported);
int supports_cuda();
inline int supports_other_gpu() { return 0; }
// These fail, as in an MPICH without GPUs. PETSc does not load without them.
int enqueue_message(const void* buffer, int count, MPI_Datatype datatype, int peer, int tag, MPI_Comm comm,
                    MPI_Request* request);
int enqueue_wait(int count, MPI_Request* requests, MPI_Status* statuses);

// The level is for profiling tools alone.
inline int pcontrol(int) { return api::MPI_SUCCESS; }

// Addresses wrap around.
inline Count aint_add(Count base, Count displacement) {
    return static_cast<Count>(static_cast<std::uint64_t>(base) + static_cast<std::uint64_t>(displacement));
}
inline Count aint_diff(Count first, Count second) {
    return static_cast<Count>(static_cast<std::uint64_t>(first) - static_cast<std::uint64_t>(second));
}

}  // namespace hawser::face::by_hand
