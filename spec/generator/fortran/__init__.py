"""Writes the Fortran bindings. docs/fortran.md says how the parts fit."""
from collections.abc import Iterable, Iterator

from ..constants import FACES, Constant
from ..procedures import Procedure
from .data import data_source, sentinels_source
from .entries import entries_source
from .modules import foreign_modules, include_file, own_modules
from .names import alias_definitions, version_script
from .routines import routines


def fortran_files(constants: list[Constant], callbacks: list[Procedure],
                  procedures: list[Procedure]) -> Iterator[tuple[str, Iterable[str]]]:
    """Each file's path in the build folder, and its lines."""
    every = routines(procedures)
    yield "generated/fortran/entries.cpp", entries_source(every)
    yield "generated/fortran/predefined_names.hpp", alias_definitions(every, of_entries=False)
    for face in FACES:
        own = [routine for routine in every if routine.is_in(face)]
        headers = "include" if face == "standard" else f"include/hawser/{face}"
        yield f"{headers}/mpif.h", include_file(constants, own, face)
        yield f"share/hawser/fortran/{face}.f90", own_modules(constants, callbacks, own, face)
        yield f"generated/fortran/{face}/data.c", data_source(constants, face)
        yield f"generated/fortran/{face}/exports.map", version_script(constants, every, face)
        if face != "standard":
            yield f"generated/fortran/{face}/modules.f90", foreign_modules(face)
            yield f"generated/faces/{face}/sentinels.c", sentinels_source(constants, face, for_c_library=True)
