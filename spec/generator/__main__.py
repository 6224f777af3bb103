"""Usage: python3 -m generator BUILD_FOLDER, from spec/."""
import sys
from collections.abc import Iterable
from pathlib import Path

from .api_headers import constants_header, procedures_header
from .checks import checked_calls_source, dispatch_header
from .constants import FACES, read_constants
from .cxx import classes_header, classes_source
from .face_entries import entries_source
from .face_values import objects_source, values_header
from .foreign_header import foreign_header
from .fortran import fortran_files
from .mpi_header import EXTENSIONS_HEADER, mpi_header
from .procedures import read_callbacks, read_procedures


def write(path: Path, lines: Iterable[str]) -> None:
    """Leaves an unchanged file alone, so that nothing is compiled again for it."""
    comment = "<!-- {} -->" if path.suffix == ".md" else "/* {} */"
    if path.suffix == ".f90" or path.name == "mpif.h":
        comment = "! {}"
    text = "\n".join([comment.format("Generated from Hawser's spec/ folder. Do not edit."), *lines, ""])
    if not path.exists() or path.read_text() != text:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)


def main(build: Path) -> None:
    constants, callbacks, procedures = read_constants(), read_callbacks(), read_procedures()
    write(build / "include/mpi.h", mpi_header(constants, callbacks, procedures))
    write(build / "include/mpi-ext.h", [EXTENSIONS_HEADER])
    write(build / "generated/api/constants.hpp", constants_header(constants))
    write(build / "generated/api/procedures.hpp", procedures_header(procedures))
    write(build / "generated/api/dispatch.hpp", dispatch_header(procedures))
    write(build / "generated/api/checked_calls.cpp", checked_calls_source(procedures))
    for face in FACES:
        write(build / "generated/faces" / face / "values.hpp", values_header(constants, face))
        write(build / "generated/faces" / face / "entries.cpp", entries_source(callbacks, procedures, face))
    write(build / "generated/faces/openmpi/objects.cpp", objects_source(constants))
    write(build / "include/hawser/openmpi/mpi-ext.h", [EXTENSIONS_HEADER])
    for face in ["mpich", "openmpi"]:
        header = foreign_header(constants, callbacks, procedures, face)
        write(build / "include/hawser" / face / "mpi.h", header)
        write(build / "generated/cxx" / face / "classes.hpp", classes_header(callbacks, procedures, face))
        write(build / "generated/cxx" / face / "classes.cpp", classes_source(constants, procedures, face))
    for path, lines in fortran_files(constants, callbacks, procedures):
        write(build / path, lines)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
