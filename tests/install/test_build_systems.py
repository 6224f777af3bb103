"""Build systems find a moved prefix, for C, C++ and Fortran, though Open MPI and MPICH are installed."""
import os
import re
from pathlib import Path

import pytest

from support import missing, program, run

C_SOURCE = """#include <mpi.h>
#include <stdio.h>
#ifndef MPI_ABI_VERSION
#error "this is another MPI's header"
#endif
int main(void) {
    char name[MPI_MAX_LIBRARY_VERSION_STRING];
    int length, size;
    MPI_Init(NULL, NULL);
    MPI_Get_library_version(name, &length);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    printf("%.6s %d\\n", name, size);
    return MPI_Finalize();
}
"""
FORTRAN_SOURCE = """program hello
  use mpi_f08
  character(MPI_MAX_LIBRARY_VERSION_STRING) :: name
  integer :: length, size
  call MPI_Init()
  call MPI_Get_library_version(name, length)
  call MPI_Comm_size(MPI_COMM_WORLD, size)
  print '(a, 1x, i0)', name(1:6), size
  call MPI_Finalize()
end program
"""
SOURCES = {"in_c.c": C_SOURCE, "in_cpp.cpp": C_SOURCE, "in_fortran.f90": FORTRAN_SOURCE}

CMAKE = """cmake_minimum_required(VERSION 3.20)
project(user C CXX Fortran)
find_package(MPI 5.0 REQUIRED)
add_executable(in_c in_c.c)
target_link_libraries(in_c MPI::MPI_C)
add_executable(in_cpp in_cpp.cpp)
target_link_libraries(in_cpp MPI::MPI_CXX)
add_executable(in_fortran in_fortran.f90)
target_link_libraries(in_fortran MPI::MPI_Fortran)
message("launcher: ${MPIEXEC_EXECUTABLE}")
message("has: ${MPI_Fortran_HAVE_F77_HEADER} ${MPI_Fortran_HAVE_F90_MODULE} ${MPI_Fortran_HAVE_F08_MODULE}")
"""
MESON = """project('user', 'c', 'cpp', 'fortran')
foreach language, suffix : {'c': 'c', 'cpp': 'cpp', 'fortran': 'f90'}
  mpi = dependency('mpi', language: language, method: 'METHOD')
  executable('in_' + language, 'in_' + language + '.' + suffix, dependencies: mpi)
endforeach
"""
AX_MPI = """AC_LANG([C])
AX_MPI([CC=$MPICC], [AC_MSG_ERROR([no MPI])])
AC_LANG([C++])
AX_MPI([CXX=$MPICXX], [AC_MSG_ERROR([no MPI])])
AC_LANG([Fortran])
AX_MPI([FC=$MPIFC], [AC_MSG_ERROR([no MPI])])
"""
PLAIN_CHECKS = """AC_CHECK_HEADER([mpi.h], [], [AC_MSG_ERROR([no mpi.h])])
AC_CHECK_FUNC([MPI_Init], [], [AC_MSG_ERROR([no MPI_Init])])
"""
MAKEFILE = """all:
\t@CC@ in_c.c -o in_c @MPILIBS@
\t@CXX@ in_cpp.cpp -o in_cpp @MPILIBS@
\t@FC@ in_fortran.f90 -o in_fortran @MPILIBS@
"""


@pytest.fixture
def project(tmp_path):
    for rival in ("mpicc.openmpi", "mpicc.mpich"):
        program(rival)
    for name, text in SOURCES.items():
        (tmp_path / name).write_text(text)
    return tmp_path


def on_path(prefix):
    return {"PATH": f"{prefix}/bin:{os.environ['PATH']}"}


def check_programs(prefix, folder):
    """Without mpirun's redirection, which would put Hawser in place of whatever was linked."""
    for source in SOURCES:
        built = folder / Path(source).stem
        linked = re.findall(r"=> (.*/libmpi.*) \(", run("ldd", built).stdout)
        assert [Path(library).resolve() for library in linked] == [prefix / "lib/libmpi_abi.so.1"]
        assert run(prefix / "bin/mpirun", "--no-redirect", "-n", 3, built).stdout == "Hawser 3\n" * 3


@pytest.mark.parametrize("how", ["PATH", pytest.param("MPI_HOME", marks=pytest.mark.slow)])
def test_cmake(how, prefix, project):
    (project / "CMakeLists.txt").write_text(CMAKE)
    env = on_path(prefix) if how == "PATH" else {"MPI_HOME": str(prefix)}
    said = run(program("cmake"), "-GNinja", "-Bout", cwd=project, env=env).stderr
    assert f"launcher: {prefix}/bin/mpiexec\nhas: TRUE TRUE TRUE\n" in said
    run("cmake", "--build", "out", cwd=project)
    check_programs(prefix, project / "out")


@pytest.mark.parametrize("method", ["auto", pytest.param("config-tool", marks=pytest.mark.slow)])
def test_meson(method, prefix, project):
    (project / "meson.build").write_text(MESON.replace("METHOD", method))
    env = {"PKG_CONFIG_PATH": f"{prefix}/lib/pkgconfig"} if method == "auto" else on_path(prefix)
    run(program("meson"), "setup", "out", cwd=project, env=env)
    run("ninja", "-C", "out", cwd=project)
    check_programs(prefix, project / "out")


@pytest.mark.parametrize("checks, arguments", [
    pytest.param(AX_MPI, [], id="AX_MPI"),
    pytest.param(PLAIN_CHECKS, ["CC=mpicc", "CXX=mpicxx", "FC=mpifort"], id="CC", marks=pytest.mark.slow),
])
def test_autoconf(checks, arguments, prefix, project):
    if not Path(run(program("aclocal"), "--print-ac-dir").stdout.strip(), "ax_mpi.m4").exists():
        missing("autoconf-archive is not installed")
    (project / "configure.ac").write_text(
        f"AC_INIT([user], [1])\nAC_PROG_CC\nAC_PROG_CXX\nAC_PROG_FC\n{checks}"
        "AC_SUBST([MPILIBS])\nAC_CONFIG_FILES([Makefile])\nAC_OUTPUT\n")
    (project / "Makefile.in").write_text(MAKEFILE)
    for command in (["aclocal"], ["autoconf"], ["./configure", *arguments], [program("make")]):
        run(*command, cwd=project, env=on_path(prefix))
    check_programs(prefix, project)


@pytest.mark.parametrize("names", [("hawser", "hawser", "hawser-fort"), ("mpi-c", "mpi-cxx", "mpi-fort")])
def test_pkg_config(names, prefix, project):
    env = {"PKG_CONFIG_PATH": f"{prefix}/lib/pkgconfig"}
    for compiler, source, name in zip(("cc", "c++", "gfortran"), SOURCES, names):
        flags = run(program("pkg-config"), "--cflags", "--libs", name, env=env).stdout
        run("sh", "-c", f"{compiler} {source} -o {Path(source).stem} {flags}", cwd=project)
    check_programs(prefix, project)
