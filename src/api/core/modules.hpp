// What each area of api/ does as MPI starts and ends. All run under the lock.
#pragma once

namespace hawser::api {

// In this order, each time that the engine starts. Each defines its predefined handles.
void define_datatypes();
void define_operations();
void define_communicators();
void define_sends();

// The world's communicators exist while the engine does, but have handles only from MPI_Init to
// MPI_Finalize.
void publish_world();
void withdraw_world();

// First in MPI_Finalize, while MPI still works: deletes the attributes of MPI_COMM_SELF, and then
// those of MPI_COMM_WORLD. May throw a Failure.
void delete_predefined_attributes();

// Before the engine stops: finishes what is under way on files that were left open, and drops them.
void close_files();

// Last, since nothing may refer to the engine after it: drops what is held apart from handles.
void release_sends();
void release_communicators();

}  // namespace hawser::api
