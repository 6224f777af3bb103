"""Fortran programs, built with Hawser's mpifort and with Debian's two MPIs, and all run on Hawser."""
import shlex
import shutil
from pathlib import Path

import pytest

from support import BUILD, MPICC, ROOT, mpirun, program, run

HERE = Path(__file__).resolve().parent
MPIFORT = BUILD / "bin/mpifort"
FACES = ["standard", "mpich", "openmpi"]


def compilers(face):
    if face == "standard":
        return MPICC, MPIFORT
    return program(f"mpicc.{face}"), program(f"mpifort.{face}")


def built(face, folder, source, *flags, c_source="side.c"):
    c, fortran = compilers(face)
    run(c, "-c", HERE / c_source, "-o", "c.o", *flags, cwd=folder)
    if face != "openmpi":
        flags += ("-DMPI4",)
    if face == "standard":
        flags += ("-DHAWSER",)
    run(fortran, "-w", "-ffree-line-length-none", "-fallow-argument-mismatch", *flags,
        HERE / "checks.f90", HERE / source, "c.o", "-o", "program", cwd=folder)
    return folder / "program"


@pytest.mark.parametrize("face", FACES)
@pytest.mark.parametrize("source, flags", [
    ("integers.F90", ["-DHEADER", "-no-pie", "-fno-pie"]), ("integers.F90", []), ("modern.F90", []),
    ("services.F90", [])], ids=["mpif.h", "mpi", "mpi_f08", "services"])
def test_program_runs_on_hawser(face, source, flags, tmp_path):
    executable = built(face, tmp_path, source, *flags)
    for ranks in (1, 3):
        assert mpirun(ranks, executable, cwd=tmp_path).stdout == f"Hawser {ranks}\n"


@pytest.mark.parametrize("face", FACES)
@pytest.mark.parametrize("flags, seen", [([], ["C", "C"]), (["-DFORTRAN"], ["Fortran", "C"])])
def test_profiler_sees_each_call_once(face, flags, seen, tmp_path):
    executable = built(face, tmp_path, "profiled.f90", *flags, c_source="profiler.c")
    assert mpirun(1, executable).stdout.split() == seen


def test_profiler_wraps_a_specific_name_of_mpi_f08(tmp_path):
    run(MPIFORT, "-Wall", "-Werror", HERE / "wrapped.f90", cwd=tmp_path)
    assert mpirun(1, tmp_path / "a.out").stdout == "wrapped 2\none two\n"


# Open MPI's mpi_f08 passes buffers by address alone.
@pytest.mark.parametrize("face", ["standard", "mpich"])
def test_no_buffer_is_lost_and_no_ignored_one_is_read(face, tmp_path):
    assert mpirun(3, built(face, tmp_path, "buffers.F90", "-O1"), cwd=tmp_path).stdout == "Hawser 3\n"


@pytest.mark.parametrize("face", FACES)
def test_every_plugins_sentinels_are_recognised(face, tmp_path):
    c, fortran = compilers(face)
    plugins = {"module.so": [], "header.so": ["-DHEADER"], "symbolic.so": ["-Wl,-Bsymbolic"]}
    for name, flags in plugins.items():
        run(fortran, "-w", "-shared", "-fPIC", *flags, HERE / "plugin.F90", "-o", name, cwd=tmp_path)
    shutil.copy(tmp_path / "module.so", tmp_path / "deep.so")
    paths = [tmp_path / name for name in [*plugins, "deep.so"]]
    # The second host has the Fortran library, and so its sentinels, in the global scope.
    for linker, flags in [(c, []), (fortran, ["-Wl,--no-as-needed", paths[1]])]:
        run(c, "-c", HERE / "plugin_host.c", cwd=tmp_path)
        run(linker, "plugin_host.o", *flags, "-ldl", cwd=tmp_path)
        assert mpirun(2, tmp_path / "a.out", *paths).stdout == "all recognised\n" * 2


CLOCK = """
    real :: single
    real(8) :: before
    integer :: bytes, e
    call MPI_Init(e)
    before = MPI_Wtime()
    do while (MPI_Wtime() == before)
    end do
    call MPI_Sizeof(single, bytes, e)
    print '(3l1)', MPI_Wtime() > before, MPI_Wtick() > 1e-12 .and. MPI_Wtick() < 1, bytes == kind(single)
    call MPI_Finalize(e)
    end
"""


@pytest.mark.parametrize("binding, flags", [
    *(("include 'mpif.h'", flags) for flags in [
        "-fdefault-real-8", "-fdefault-real-8 -fdefault-double-8", "-fdefault-real-16", "-freal-4-real-8",
        "-freal-4-real-16"]),
    ("use mpi", "-fdefault-real-8"), ("use mpi", "-freal-8-real-16"), ("use mpi_f08", "-freal-4-real-8")])
def test_clock_and_sizes_are_right_with_promoted_reals(binding, flags, tmp_path):
    (tmp_path / "clock.f90").write_text(binding + CLOCK)
    run(MPIFORT, *flags.split(), "clock.f90", cwd=tmp_path)
    assert mpirun(1, tmp_path / "a.out").stdout == "TTT\n"


def test_header_does_not_compile_where_no_real_has_8_bytes(tmp_path):
    (tmp_path / "clock.f90").write_text("include 'mpif.h'" + CLOCK)
    done = run(MPIFORT, "-freal-8-real-16", "clock.f90", cwd=tmp_path, status=1)
    assert "hawser_needs_8_byte_reals" in done.stderr


@pytest.mark.parametrize("wrapper, suffix", [("mpif77", "f"), ("mpif90", "f90")])
def test_header_is_standard_in_both_source_forms_in_a_moved_prefix(wrapper, suffix, tmp_path):
    prefix = tmp_path / "my prefix"
    for folder in ("bin", "include", "lib"):
        shutil.copytree(BUILD / folder, prefix / folder, symlinks=True)
    lines = ["implicit none", "include 'mpif.h'", "integer a, b, e", "call MPI_Get_version(a, b, e)",
             "print '(2i1)', a, MPI_VERSION", "end"]
    (tmp_path / f"main.{suffix}").write_text("".join(f"      {line}\n" for line in lines))
    run(prefix / "bin" / wrapper, "-std=f95", "-Wall", "-Werror", f"main.{suffix}", cwd=tmp_path)
    assert run(tmp_path / "a.out").stdout == "55\n"


def test_modules_refuse_a_wrong_call(tmp_path):
    for module, call in [("mpi", "MPI_Barrier(MPI_COMM_WORLD)"), ("mpi_f08", "MPI_Barrier(MPI_INTEGER)")]:
        (tmp_path / "wrong.f90").write_text(f"use {module}\ncall {call}\nend\n")
        assert "Error" in run(MPIFORT, "-c", "wrong.f90", cwd=tmp_path, status=1).stderr


@pytest.mark.parametrize("binding, complaint", [
    ("include 'mpif.h'", "hawser_needs_4_byte_integers"), ("use mpi", "passed INTEGER(8) to INTEGER(4)"),
    ("use mpi_f08", "no specific subroutine")])
def test_8_byte_integers_do_not_compile(binding, complaint, tmp_path):
    (tmp_path / "wide.f90").write_text(f"{binding}\ninteger kind\ncall MPI_Init(kind)\nend\n")
    run(MPIFORT, "-c", "wide.f90", cwd=tmp_path)
    assert complaint in run(MPIFORT, "-c", "-fdefault-integer-8", "wide.f90", cwd=tmp_path, status=1).stderr


def test_wrapper_shows_its_libraries_and_takes_another_compiler():
    assert run(MPIFORT, "--showme:libs").stdout.split() == ["hawser_fortran", "mpi_abi"]
    assert shlex.split(run(MPIFORT, "-show", env={"MPIFORT_FC": "other"}).stdout)[0] == "other"
    assert shlex.split(run(MPIFORT, "-fc=chosen", "-show").stdout)[0] == "chosen"


def test_build_without_gfortran_says_so_and_keeps_the_other_mpis_libraries(tmp_path):
    done = run("cmake", "-S", ROOT, "-B", tmp_path, "-G", "Ninja", "-DHAWSER_GFORTRAN=OFF")
    assert "ready-made Fortran modules: no, for want of gfortran" in done.stdout
    assert (tmp_path / "bin/mpicc").exists() and (tmp_path / "bin/mpifort").exists()
    commands = run("ninja", "-C", tmp_path, "-t", "commands").stdout
    assert "libmpi_mpifh.so.40" in commands and "modules.f90" not in commands
