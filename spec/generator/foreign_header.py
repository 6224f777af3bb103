"""Writes the mpi.h of MPICH's ABI and of Open MPI's, for programs that link with libraries built for those.

The types have their originals' tags, since those are part of the names of C++ functions that take them.
"""
from collections.abc import Iterator

from .constants import Constant
from .face_values import handles_of, object_name
from .kinds import HANDLES, TOOL_ENUMERATIONS, TOOL_HANDLES
from .mpi_header import CLOSING, GUARD, callback_types, enumerations, macros
from .procedures import Form, Procedure, forms

OPENMPI_TAGS = {"comm": "communicator", "session": "instance"}
OPENMPI_TOOL_TAGS = {"enum": "mca_base_var_enum_t", "cvar_handle": "ompi_mpit_cvar_handle_t"}

# Libraries' headers test these. The numbers give way to those that a build defines.
MARKS = {
    "mpich": {"MPICH": "1", "MPICH_NAME": "3", "MPICH_HAS_C2F": "1", "MPICH_VERSION": '"4.0.2"',
              "MPICH_NUMVERSION": "40002300"},
    "openmpi": {"OPEN_MPI": "1", "OMPI_MAJOR_VERSION": "4", "OMPI_MINOR_VERSION": "1",
                "OMPI_RELEASE_VERSION": "4"},
}

BASIC_TYPES = {
    "mpich": """
typedef long MPI_Aint;
typedef long MPI_Offset;
typedef long MPI_Count;
typedef int MPI_Fint;

typedef struct MPI_Status {
    int MPI_internal[2];
    int MPI_SOURCE;
    int MPI_TAG;
    int MPI_ERROR;
} MPI_Status;
""",
    "openmpi": """
typedef ptrdiff_t MPI_Aint;
#ifdef __GNUC__
__extension__
#endif
typedef long long MPI_Offset;
typedef MPI_Offset MPI_Count;
typedef int MPI_Fint;

typedef struct ompi_status_public_t {
    int MPI_SOURCE;
    int MPI_TAG;
    int MPI_ERROR;
    int MPI_internal;
    size_t MPI_internal_bytes;
} MPI_Status;
"""}

FORTRAN_STATUS = """
typedef MPI_Status MPI_F08_status;
extern MPI_Fint *MPI_F_STATUS_IGNORE, *MPI_F_STATUSES_IGNORE;
extern MPI_F08_status *MPI_F08_STATUS_IGNORE, *MPI_F08_STATUSES_IGNORE;"""


def handle_types(face: str) -> Iterator[str]:
    for name in HANDLES:
        if face == "openmpi":
            yield f"typedef struct ompi_{OPENMPI_TAGS.get(name, name)}_t* MPI_{name.capitalize()};"
        else:
            yield f"typedef {'struct ADIOI_FileD*' if name == 'file' else 'int'} MPI_{name.capitalize()};"
    for name in TOOL_HANDLES:
        tag = OPENMPI_TOOL_TAGS.get(name, f"mca_base_{name}_t") if face == "openmpi" else f"MPIR_T_{name}_s"
        yield f"typedef struct {tag}* MPI_T_{name};"


def symbols(constants: list[Constant], face: str) -> Iterator[str]:
    """The objects, variables and functions that constants stand for."""
    for handle in handles_of(constants, face) if face == "openmpi" else []:
        yield f"extern struct ompi_predefined_{handle.group}_t {object_name(handle)};"
    declared = set()
    for constant in constants:
        value = constant.values.get(face, "")
        if value.startswith("*"):
            yield f"extern {constant.c_type} const {value[1:]};"
        elif value.startswith("&") and constant.group not in HANDLES and value not in declared:
            declared.add(value)
            yield f"{constant.c_type.rstrip('*')} {value[1:]};"


def declaration(form: Form, prefix: str, face: str) -> str:
    name = prefix + form.name
    if face == "mpich" and name.endswith(("_c2f", "_f2c")) and "File" not in name and "Status" not in name:
        return f"#define {name}(handle) ((int)(handle))"  # MPICH 4.0 has no such functions.
    return form.signature(prefix).replace("MPI_Status* f_status", "MPI_Fint* f_status") + ";"


def foreign_header(constants: list[Constant], callbacks: list[Procedure], procedures: list[Procedure],
                   face: str) -> Iterator[str]:
    yield GUARD.replace("<stdint.h>", "<stddef.h>\n#include <stdint.h>")
    yield from (f"#ifndef {name}\n#define {name} {value}\n#endif" for name, value in MARKS[face].items())
    yield BASIC_TYPES[face]
    yield from handle_types(face)
    if face == "openmpi":
        yield from (f"typedef int MPI_T_{name};" for name in TOOL_ENUMERATIONS)
    else:
        yield from enumerations(constants, face)
    yield from callback_types(callbacks, face)
    yield FORTRAN_STATUS
    yield from symbols(constants, face)
    yield from macros(constants, face)
    for prefix in ("", "P"):
        yield ""
        for form in forms(procedures, face):
            yield declaration(form, prefix, face)
            if form.procedure.flags.get("extension") == face:
                yield form.signature(prefix).replace(form.name, form.name.replace("MPI_", "MPIX_"), 1) + ";"
    yield CLOSING
