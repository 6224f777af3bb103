"""Writes the Fortran bindings. docs/fortran.md says how the parts fit."""
from collections.abc import Iterable, Iterator

from ..constants import FACES, Constant
from ..procedures import Procedure
from .data import data_source, sentinels_source
from .entries import entries_source
from .modules import f08_module, foreign_modules, include_file, mpi_module, types_module
from .names import alias_definitions, version_script
from .routines import routines


def fortran_files(constants: list[Constant], callbacks: list[Procedure],
                  procedures: list[Procedure]) -> Iterator[tuple[str, Iterable[str]]]:
    """Each file's path in the build folder, and its lines."""
    every = routines(procedures)
    own = [routine for routine in every if routine.is_in("standard")]
    yield "include/mpif.h", include_file(constants, own)
    yield "generated/fortran/entries.cpp", entries_source(every)
    yield "generated/fortran/predefined_names.hpp", alias_definitions(every, of_entries=False)
    yield "generated/fortran/standard/modules.f90", [
        *types_module(), *mpi_module(constants, own), *f08_module(constants, callbacks, own)]
    for face in FACES:
        yield f"generated/fortran/{face}/data.c", data_source(constants, face)
        yield f"generated/fortran/{face}/exports.map", version_script(constants, every, face)
        if face != "standard":
            yield f"generated/fortran/{face}/modules.f90", foreign_modules(face)
            yield f"generated/faces/{face}/sentinels.c", sentinels_source(constants, face, for_c_library=True)
