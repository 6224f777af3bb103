"""The Fortran and C++ libraries of the MPICH and Open MPI faces, against Debian's originals."""
import re

import pytest

from faces import CONSTANTS, HERE, LIBRARIES, compiler_of, exported
from support import BUILD, compiled, mpirun, program, run

OURS = BUILD / "lib/hawser"
FORTRAN = [("mpich", "libmpichfort.so.12"), ("openmpi", "libmpi_mpifh.so.40"),
           ("openmpi", "libmpi_usempi_ignore_tkr.so.40"), ("openmpi", "libmpi_usempif08.so.40")]
CXX = [("mpich", "libmpichcxx.so.12"), ("openmpi", "libmpi_cxx.so.40")]
# The originals' own workings, which their headers and modules never make a program import.
INTERNAL = re.compile(r"""
    mpiext_.* | p?ompix?_(?!f08_mpi_|mpi_cxx_(op|grequest)_).* | .*_cdesc | cdesc_.*
  | MPIR_(?!F08_).* | MPII_.* | mpirinitc_ | MPI_F_(ARGVS?_NULL|ERRCODES_IGNORE)
  | __mpi_c_interface_.* | __mpi_f08_types_MOD_mpi_\w+_(c2f|f2c|assign_\w+)
  | _ZN3MPI\d+(MPIR_CXX_InitDatatypeNames|ompi_libcxx_version_string|mpi_errno)E.*
  | _ZN3MPI4CommC1E.*  # Would make a whole object of an abstract class. clang leaves it out.
""", re.VERBOSE)


def original(face, name):
    return run(compiler_of(face), f"-print-file-name={name}").stdout.strip()


@pytest.mark.parametrize("face, name", FORTRAN + CXX)
def test_library_exports_what_its_original_does(face, name):
    listing = run("nm", "-DP", "--defined-only", original(face, name)).stdout
    rows = [line.split() for line in listing.splitlines()]
    # A C++ program has its own copy of what is weak: the inline functions.
    rows = [row for row in rows if not INTERNAL.fullmatch(row[0]) and not (row[1] in "WV" and "cxx" in name)]
    ours = exported(OURS / name) | exported(LIBRARIES[face])
    assert len(rows) > 80
    assert not {row[0] for row in rows} - ours.keys()
    sizes = {row[0]: int(row[3], 16) for row in rows if row[1] in "BDR"}
    assert {symbol: ours[symbol] for symbol in sizes} == sizes


@pytest.mark.parametrize("face", ["mpich", "openmpi"])
def test_originals_fortran_constants_are_their_c_ones_but_for_mpichs_keyvals(face, tmp_path):
    (tmp_path / "main.f90").write_text("include 'mpif.h'\nend\n")
    compiler = program(f"mpifort.{face}")
    tree = run(compiler, "-fsyntax-only", "-fdump-fortran-original", "main.f90", cwd=tmp_path)
    theirs = dict(re.findall(r"symbol: '(\w+)'.*\n.*\n.*PARAMETER.*\n +value: (-?\d+)", tree.stdout))
    compared = 0
    for constant in CONSTANTS:
        name, value = constant.name.lower(), constant.values.get(face, "").rpartition(":")[2]
        lacking = constant.group == "datatype" and theirs.get(name) == theirs["mpi_datatype_null"]
        if name in theirs and value and not lacking and constant.group not in ("version", "limit"):
            shift = face == "mpich" and constant.group == "keyval" and name != "mpi_keyval_invalid"
            assert (int(theirs[name]) - int(value, 0) - shift) % 2**32 == 0, name
            compared += 1
    assert compared > 200


def virtual_tables(library):
    """For each class, the name of each slot's function and its number of parameters."""
    symbols = re.findall(r"^(\w+) (\w+) \w (.*)", run("nm", "-DSC", library).stdout, re.M)
    names = {int(address, 16): re.sub(r"\(\*\)\(.*?\)", "", name) for address, _, name in symbols}
    # A slot's relocation gives its function's address, as a symbol's value or as an addend.
    rows = re.findall(r"^(\w+) +\w+ R_\w+ +(\w+)", run("readelf", "-rW", library).stdout, re.M)
    functions = {int(place, 16): names.get(int(address, 16), "") for place, address in rows}
    tables = {}
    for start, size, name in (symbol for symbol in symbols if symbol[2].startswith("vtable for MPI::")):
        slots = [functions.get(int(start, 16) + offset, "") for offset in range(32, int(size, 16), 8)]
        tables[name.split()[-1]] = [(slot.partition("(")[0], slot.count(",")) for slot in slots]
    return tables


@pytest.mark.parametrize("face, name", CXX)
def test_virtual_functions_are_in_the_originals_slots(face, name):
    theirs, ours = virtual_tables(original(face, name)), virtual_tables(OURS / name)
    assert ("MPI::Comm::Sendrecv", 10) in theirs["MPI::Intracomm"]
    assert {name: ours.get(name, []) for name in theirs} == theirs


@pytest.mark.parametrize("face", ["mpich", "openmpi"])
def test_cxx_program_runs_on_hawser(face, tmp_path):
    executable = compiled(HERE / "classes.cpp", tmp_path, compiler=program(f"mpicxx.{face}"))
    assert mpirun(3, executable, cwd=tmp_path).stdout == "Hawser 3\n"


@pytest.mark.parametrize("name, same", [
    ("libmpifort.so.12", "libmpichfort.so.12"), ("libmpifort.so.0", "libmpichfort.so.12"),
    ("libmpicxx.so.12", "libmpichcxx.so.12"), ("libmpicxx.so.0", "libmpichcxx.so.12")])
def test_mpich_names_are_one_library(name, same):
    assert (OURS / name).samefile(OURS / same)


@pytest.mark.parametrize("library", [OURS / name for _, name in FORTRAN[:2] + CXX] + [
    BUILD / "lib/libhawser_fortran.so.1"], ids=lambda path: path.name)
def test_library_resolves_within_hawser(library):
    report = run("ldd", "-r", library)
    assert not re.findall(r"undefined symbol.*|.*not found", report.stdout + report.stderr)
    assert all(path.startswith(str(BUILD)) for path in re.findall(r"libmpi\S* => (\S+)", report.stdout))
