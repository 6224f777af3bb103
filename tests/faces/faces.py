"""What the tests of the faces share."""
import sys
from pathlib import Path

from support import BUILD, MPICC, ROOT, program, run

sys.path.insert(0, str(ROOT / "spec"))
from generator.constants import read_constants  # noqa: E402
from generator.procedures import forms, read_procedures  # noqa: E402

HERE = Path(__file__).resolve().parent
CONSTANTS = read_constants()
PROCEDURES = read_procedures()
LIBRARIES = {
    "standard": BUILD / "lib/libmpi_abi.so.1",
    "mpich": BUILD / "lib/hawser/libmpich.so.12",
    "openmpi": BUILD / "lib/hawser/libmpi.so.40",
}


def forms_of(face):
    return forms(PROCEDURES, face)


def compiler_of(face):
    return MPICC if face == "standard" else program(f"mpicc.{face}")


def header_of(face):
    """The mpi.h of the ABI's own MPI, preprocessed but with its macros."""
    return run(compiler_of(face), "-E", "-dD", "-include", "mpi.h", "-xc", "/dev/null").stdout


def exported(library):
    """Each defined dynamic symbol's size."""
    rows = [line.split() for line in run("nm", "-DP", "--defined-only", library).stdout.splitlines()]
    return {row[0]: int(row[3], 16) if len(row) > 3 else 0 for row in rows}
