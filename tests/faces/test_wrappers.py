"""mpicc and mpicxx, as people and build systems use them."""
import shlex
import shutil

import pytest

from support import BUILD, MPICC, MPICXX, program, run

SOURCE = """#include <mpi.h>
#include <stdio.h>
int main(void) {
    int version, subversion;
    MPI_Get_version(&version, &subversion);
    printf("%d.%d\\n", version, subversion);
    return 0;
}
"""
INCLUDE = f"-I{BUILD}/include"


def shown(*command, **options):
    return shlex.split(run(*command, **options).stdout)


@pytest.mark.parametrize("wrapper", ["mpicc", "mpicxx", "mpic++"])
def test_moved_prefix_with_spaces_builds_through_a_link(wrapper, tmp_path):
    prefix = tmp_path / "my prefix, moved"
    for folder in ("bin", "include", "lib"):
        shutil.copytree(BUILD / folder, prefix / folder, symlinks=True)
    (tmp_path / "link").symlink_to(prefix / "bin" / wrapper)
    (tmp_path / "my source.c").write_text(SOURCE)
    run("./link", "-c", "my source.c", cwd=tmp_path)
    run("./link", "my source.o", "-o", "my program", cwd=tmp_path)
    assert run(tmp_path / "my program").stdout == "5.0\n"
    assert f"{prefix}/lib/libmpi_abi.so.1" in run("ldd", tmp_path / "my program").stdout
    assert shown(tmp_path / "link", "--showme:compile") == [f"-I{prefix}/include"]


@pytest.mark.parametrize("option", ["-show", "--showme", "-showme", "-link-info"])
def test_shown_command_builds_the_program(option, tmp_path):
    (tmp_path / "a b.c").write_text(SOURCE)
    command = run(MPICC, option, "a b.c", "-o", "out").stdout
    assert not (tmp_path / "out").exists()
    run("sh", "-c", command, cwd=tmp_path)
    assert run(tmp_path / "out").stdout == "5.0\n"


def test_shown_words_stay_text():
    words = ['-DA="$(false) `false` \\ \'"', "*", "", "-Ia b"]
    command = run(MPICC, "-cc=printf", "-show", "-c", *words).stdout
    printed = run("sh", "-c", command.replace("printf", "printf '%s\\n'", 1)).stdout
    assert printed.splitlines() == [INCLUDE, "-c", *words]


@pytest.mark.parametrize("option", ["-c", "-E", "-S", "-M", "-compile-info"])
def test_no_library_without_linking(option):
    assert [word for word in shown(MPICC, "-show", option, "a.c")[1:] if word != option] == [INCLUDE, "a.c"]


def test_no_input_is_left_to_the_compiler():
    assert "no input files" in run(MPICC, status=1).stderr
    assert "version" in run(MPICXX, "-v").stderr


def test_parts_make_the_whole():
    parts = [word for part in ("command", "compile", "link") for word in shown(MPICC, f"--showme:{part}")]
    assert parts == shown(MPICC, "-show")
    assert run(MPICXX, "--showme:version").stdout.startswith("Hawser 0.")
    assert "--showme:colour" in run(MPICC, "--showme:colour", status=2).stderr


def test_compiler_can_be_chosen():
    assert shown(MPICC, "-show", env={"MPICC_CC": "env gcc"})[:2] == ["env", "gcc"]
    assert shown(MPICXX, "-show", env={"MPICXX_CXX": "other++"})[0] == "other++"
    assert shown(MPICC, "-cc=chosen", "-show", env={"MPICC_CC": "other"})[0] == "chosen"


@pytest.mark.parametrize("wrapper, ending", [("mpicc", "CC"), ("mpicxx", "CXX"), ("mpifort", "FC")])
@pytest.mark.parametrize("start", ["OMPI", "MPICH", "I_MPI"])
def test_other_mpis_variables_choose_the_compiler(wrapper, start, ending):
    assert shown(BUILD / "bin" / wrapper, "-show", env={f"{start}_{ending}": "other"})[0] == "other"


def test_static_link_and_unknown_abi_are_explained():
    assert "-Wl,-Bstatic" in run(MPICC, "-static", "a.c", status=2).stderr
    assert "standard, mpich and openmpi" in run(MPICC, "--abi=cray", "a.c", status=2).stderr


def test_cmake_finds_hawser(tmp_path):
    (tmp_path / "main.c").write_text(SOURCE)
    (tmp_path / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.20)\nproject(user C)\nfind_package(MPI 5.0 REQUIRED)\n"
        "add_executable(main main.c)\ntarget_link_libraries(main MPI::MPI_C)\n")
    run(program("cmake"), "-GNinja", "-Bout", f"-DMPI_C_COMPILER={MPICC}", cwd=tmp_path)
    run("cmake", "--build", "out", cwd=tmp_path)
    assert run(tmp_path / "out/main").stdout == "5.0\n"
