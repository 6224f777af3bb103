"""Writes mpi.h, for the standard ABI, in the C that both C89 and C++20 accept."""
from collections.abc import Iterator

from .constants import Constant
from .kinds import HANDLES, TOOL_ENUMERATIONS, TOOL_HANDLES
from .procedures import Procedure, forms

GUARD = """\
#ifndef HAWSER_MPI_H
#define HAWSER_MPI_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif
"""

BASIC_TYPES = """\
typedef intptr_t MPI_Aint;
typedef int64_t MPI_Offset;
typedef int64_t MPI_Count;

typedef struct {
    int MPI_SOURCE;
    int MPI_TAG;
    int MPI_ERROR;
    int MPI_internal[5];
} MPI_Status;
"""

FORTRAN_STATUS = """
/* A status has one layout in all languages. The pointers are in the library that mpifort links. */
typedef MPI_Status MPI_F08_status;
extern MPI_Fint *MPI_F_STATUS_IGNORE, *MPI_F_STATUSES_IGNORE;
extern MPI_F08_status *MPI_F08_STATUS_IGNORE, *MPI_F08_STATUSES_IGNORE;
#ifdef __GNUC__
static __inline__ int hawser_copy_status(const void* hawser_from, void* hawser_to) {
    if (!hawser_from || !hawser_to) return MPI_ERR_ARG;
    __builtin_memmove(hawser_to, hawser_from, sizeof(MPI_Status));
    return MPI_SUCCESS;
}"""

CLOSING = """
#ifdef __cplusplus
}
#endif

#endif"""

EXTENSIONS_HEADER = """\
/* For programs written for Open MPI. mpi.h itself declares the MPIX_ procedures and error classes. */
#ifndef HAWSER_MPI_EXT_H
#define HAWSER_MPI_EXT_H

#include "mpi.h"

#define OMPI_HAVE_MPI_EXT_FTMPI 1
#define MPI_FT MPIX_FT

#define OMPI_HAVE_MPI_EXT_CUDA 1
#define MPIX_CUDA_AWARE_SUPPORT 1

#endif"""


def enumerations(constants: list[Constant], face: str) -> Iterator[str]:
    for name in TOOL_ENUMERATIONS:
        members = ",\n".join(f"    {constant.name} = {constant.values[face]}"
                             for constant in constants if constant.group == f"t_{name}")
        yield f"\ntypedef enum MPI_T_{name} {{\n{members}\n}} MPI_T_{name};"


def callback_types(callbacks: list[Procedure], face: str) -> Iterator[str]:
    yield ""
    for form in forms(callbacks, face):
        yield f"typedef {form.signature()};"
    for name in ["Comm", "File", "Session", "Win"]:
        yield f"typedef MPI_{name}_errhandler_function MPI_{name}_errhandler_fn;"


def macros(constants: list[Constant], face: str) -> Iterator[str]:
    group = ""
    for constant in constants:
        value = constant.values.get(face)
        # A variable goes by its own name.
        if value is None or value.startswith("*") or constant.group.removeprefix("t_") in TOOL_ENUMERATIONS:
            continue
        if constant.group != group:
            group = constant.group
            yield ""
        if value.startswith("&") and group in HANDLES:
            value = f"(void*){value.partition(':')[0]}"
        if constant.c_type:
            value = f"(({constant.c_type}){value})"
        yield f"#define {constant.name} {f'({value})' if value.startswith('-') else value}"


def fortran_conversions(procedures: list[Procedure]) -> Iterator[str]:
    yield "\n/* The ABI leaves these out, but much source code has them. They add no symbol to a program. */"
    yield "typedef int MPI_Fint;"
    for procedure in procedures:
        if procedure.name.endswith(("_toint", "_fromint")):
            older = procedure.name.replace("_toint", "_c2f").replace("_fromint", "_f2c")
            yield from (f"#define {prefix}_{older} {prefix}_{procedure.name}" for prefix in ("MPI", "PMPI"))
    yield FORTRAN_STATUS
    for direction in ["c2f", "f2c", "c2f08", "f082c", "f2f08", "f082f"]:
        yield from (f"#define {prefix}_Status_{direction} hawser_copy_status" for prefix in ("MPI", "PMPI"))
    yield "#endif"


def older_names(procedures: list[Procedure]) -> Iterator[str]:
    yield "\n/* MPI-3.0 removed these names, and kept the procedures under others. */"
    for procedure in procedures:
        if procedure.chapter == "removed" and "as" in procedure.flags:
            yield from (f"#define {prefix}_{procedure.name} {prefix}_{procedure.flags['as']}"
                        for prefix in ("MPI", "PMPI"))


def mpi_header(constants: list[Constant], callbacks: list[Procedure],
               procedures: list[Procedure]) -> Iterator[str]:
    yield from [GUARD, BASIC_TYPES]
    for name in [name.capitalize() for name in HANDLES] + [f"T_{name}" for name in TOOL_HANDLES]:
        yield f"typedef struct MPI_ABI_{name}* MPI_{name};"
    yield from enumerations(constants, "standard")
    yield from callback_types(callbacks, "standard")
    yield from macros(constants, "standard")
    for prefix in ("", "P"):
        yield ""
        yield from (f"{form.signature(prefix)};" for form in forms(procedures, "standard"))
    yield from fortran_conversions(procedures)
    yield from older_names(procedures)
    yield CLOSING
