// What each area of api/ does as MPI starts and ends. All run under the lock.
#pragma once

namespace hawser::api {

// In this order, from MPI_Init, with `runtime.engine` set. Each defines its predefined handles.
void define_datatypes();
void define_operations();
void define_communicators();
void define_sends();

// First in MPI_Finalize, while MPI still works: deletes the attributes of MPI_COMM_SELF, and then
// those of MPI_COMM_WORLD. May throw a Failure.
void delete_predefined_attributes();

// Last, since nothing may refer to the engine after it: drops what is held apart from handles.
void release_sends();

}  // namespace hawser::api
