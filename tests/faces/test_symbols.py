"""What the faces export, against spec/ and against Debian's own MPICH and Open MPI."""
import re
from pathlib import Path

import pytest

from faces import CONSTANTS, LIBRARIES, compiler_of, exported, forms_of, header_of
from support import BUILD, MPICXX, compiled, mpirun, program, run

# An extension that docs/abi.md lists, and Fortran's entry points.
LEFT_OUT = re.compile(r"P?MPIX_Grequest_\w+|P?MPI_\w+_(f|f08|F90)|P?MPI_[A-Z_]+(_FN|_FN_NULL)")


def original(face):
    name = LIBRARIES[face].name
    return exported(run(compiler_of(face), f"-print-file-name={name}").stdout.strip())


def procedures(face):
    return {prefix + form.name for form in forms_of(face) for prefix in ("", "P")}


def test_standard_face_exports_the_662_procedures_and_only_its_extensions_besides():
    only_in_the_reference_header = {"MPI_Psend_init_c", "MPI_Precv_init_c"}
    names = {form.name for form in forms_of("standard") if form.name.startswith("MPI_")}
    assert len(names - only_in_the_reference_header) == 662 and only_in_the_reference_header <= names
    assert exported(LIBRARIES["standard"]).keys() == procedures("standard")


@pytest.mark.parametrize("face", ["mpich", "openmpi"])
def test_face_exports_its_description_and_only_what_originals_have_besides(face):
    described = procedures(face) | {
        value[1:].partition(":")[0] for constant in CONSTANTS
        if (value := constant.values.get(face, "-"))[0] in "&*"}
    ours = exported(LIBRARIES[face]).keys()
    assert not described - ours
    newer = {"MPI_F08_STATUS_IGNORE", "MPI_F08_STATUSES_IGNORE", "mpi_fortran_buffer_automatic_"}
    assert ours - described - original(face).keys() <= newer


@pytest.mark.parametrize("face", ["mpich", "openmpi"])
def test_face_exports_the_c_interface_of_its_original(face):
    wanted = {name for name in original(face)
              if re.match(r"P?MPIX?_|OMPI_C_", name) and not LEFT_OUT.fullmatch(name)}
    assert len(wanted) > 800
    assert not wanted - exported(LIBRARIES[face]).keys()


def test_every_object_in_open_mpis_header_has_its_real_size():
    theirs, ours = original("openmpi"), exported(LIBRARIES["openmpi"])
    objects = theirs.keys() & re.findall(r"extern struct ompi_predefined_\w+ (\w+)", header_of("openmpi"))
    assert len(objects) > 90
    assert {name: ours.get(name) for name in objects} == {name: theirs[name] for name in objects}


@pytest.mark.parametrize("face, count", [("mpich", 4), ("openmpi", 9)])
def test_face_has_the_fortran_sentinels_that_its_originals_c_library_has(face, count):
    theirs, ours = original(face), exported(LIBRARIES[face])
    sentinels = [name for name in theirs if name.startswith(("mpi_fortran_", "MPIR_F08_"))]
    assert len(sentinels) == count
    # Open MPI's Fortran libraries define the statuses again, larger. test_companions.py compares those.
    assert not [name for name in sentinels if ours.get(name, 0) < theirs[name]]


def test_only_the_standard_face_can_be_taken_for_the_standard_abi():
    assert "MPI_Abi_get_version" not in exported(LIBRARIES["openmpi"])
    assert not any("ompi_mpi_comm_self" in exported(LIBRARIES[face]) for face in ("standard", "mpich"))


@pytest.mark.parametrize("name", ["libmpi.so.12", "libmpi.so.0"])
def test_mpich_names_are_one_library(name):
    assert (BUILD / "lib/hawser" / name).samefile(LIBRARIES["mpich"])


def test_engine_exports_only_its_own_namespace():
    names = exported(BUILD / "lib/libhawser.so")
    assert names and not [name for name in names if not name.startswith("_ZN6hawser3api")]


@pytest.mark.parametrize("face", LIBRARIES)
def test_face_resolves_fully_and_never_calls_an_mpi_symbol(face):
    report = run("ldd", "-r", LIBRARIES[face])
    assert not re.findall(r"undefined symbol.*|.*not found", report.stdout + report.stderr)
    assert not re.findall(r"\bP?MPIX?_[A-Z][a-z]\w+", run("readelf", "-rW", LIBRARIES[face]).stdout)


def test_libraries_for_c_and_fortran_bring_nothing_into_the_process():
    files = {path.resolve() for path in (BUILD / "lib").rglob("lib*.so*") if "cxx" not in path.name}
    assert len(files) >= 7
    for file in files:
        needed = re.findall(r"NEEDED.*\[(.*)\]", run("readelf", "-d", file).stdout)
        assert not [name for name in needed
                    if not re.match(r"lib(c|m|dl|rt|pthread|hawser|mpi|mpi_abi)\.so|ld-linux", name)], file
        assert not [name for name in exported(file) if not name.startswith("_ZN6hawser3api")
                    and re.match(r"_Z|__cxa|__gxx|_Unwind|__wrap|sodium|crypto_|randombytes", name)], file


@pytest.mark.parametrize("face", LIBRARIES)
def test_programs_own_cxx_runtime_is_undisturbed(tmp_path, face):
    binary = compiled(Path(__file__).with_name("own_runtime.cpp"), tmp_path, "-pthread",
                      compiler=MPICXX if face == "standard" else program(f"mpicxx.{face}"))
    assert mpirun(1, binary).stdout == "failed 1, destroyed 1, uncaught 0\ndestroyed 2\n"


@pytest.mark.parametrize("face", LIBRARIES)
def test_exception_from_an_error_handler_reaches_the_program(tmp_path, face):
    binary = compiled(Path(__file__).with_name("throwing_handler.cpp"), tmp_path, "-pthread",
                      compiler=MPICXX if face == "standard" else program(f"mpicxx.{face}"))
    expected = [f"{name} caught" for name in ["send", "bcast", "call", "file", "put"]]
    for arguments in [], ["multiple"]:
        assert mpirun(1, binary, *arguments).stdout.splitlines() == expected
