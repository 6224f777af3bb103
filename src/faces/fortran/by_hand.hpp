// The procedures that adapters cannot do. They take Fortran's arguments, after the C function if they
// call one: that is its MPI_ or its PMPI_ name, as the program's call was.
#pragma once

#include "faces/fortran/sections.hpp"

namespace hawser::fortran::by_hand {

using GrequestStart = int(AnyFunction, AnyFunction, AnyFunction, void*, void*);
int grequest_start(GrequestStart* start, AnyFunction query, AnyFunction free, AnyFunction cancel,
                   Count* state, int* request);

using RegisterDatarep = int(void*, AnyFunction, AnyFunction, AnyFunction, void*);
int register_datarep(RegisterDatarep* add, const char* name, AnyFunction read, AnyFunction write,
                     AnyFunction extent, const Count* state, std::size_t name_length);
int register_datarep_c(RegisterDatarep* add, const char* name, AnyFunction read, AnyFunction write,
                       AnyFunction extent, const Count* state, std::size_t name_length);

using GetExtent = int(CHandle, void*, void*);
int type_extent(GetExtent* get, const int* datatype, int* extent);
int type_lb(GetExtent* get, const int* datatype, int* bound);
int type_ub(GetExtent* get, const int* datatype, int* bound);

Count aint_add(const Count* base, const Count* displacement);
Count aint_diff(const Count* first, const Count* second);

// Its whole effect is on the caller's optimiser.
inline void f_sync_reg(const void*) {}

int size_of(const Descriptor* variable, int* size);

// A status has one layout in both bindings.
int status_f2f08(const int* from, int* to);
inline int status_f082f(const int* from, int* to) { return status_f2f08(from, to); }

}  // namespace hawser::fortran::by_hand
