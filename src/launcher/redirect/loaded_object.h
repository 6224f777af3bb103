// Questions about a program or library that the loader has mapped, and may not yet have relocated.
#pragma once

#include <link.h>
#include <stdbool.h>

// Its soname, or else the base name of its file.
const char* object_name(const struct link_map* object);
bool object_needs(const struct link_map* object, const char* library);
bool object_defines(const struct link_map* object, const char* symbol);

// The oldest object of its namespace, from which l_next leads to them all.
const struct link_map* first_object(const struct link_map* object);

// A symbol of MPI's that it cannot do without and that no object defines, or NULL.
const char* lacking_mpi_symbol(const struct link_map* object);
