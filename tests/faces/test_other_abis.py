"""The wrappers' --abi, for programs that link with libraries which a site built for another MPI."""
import re
from pathlib import Path

import peers
import pytest
from launching import built
from support import BUILD, MPICC, MPICXX, ROOT, compiled, missing, mpirun, program, run

HERE = Path(__file__).resolve().parent
MPIFORT = BUILD / "bin/mpifort"
HEAT = ROOT / "examples/heat.c"
ABIS = ["mpich", "openmpi"]
PART = "#include <mpi.h>\nint part(MPI_Comm comm) { int size; MPI_Comm_size(comm, &size); return size; }"
MAIN = """#include <mpi.h>
int part(MPI_Comm comm);
int main(void) { MPI_Init(0, 0); int size = part(MPI_COMM_WORLD); MPI_Finalize(); return size != 3; }"""


@pytest.fixture(scope="module", autouse=True)
def own_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        yield


def assert_correct(result):
    assert re.fullmatch(r"heat: .* on 3 ranks; .*: correct\n", result.stdout)


@pytest.mark.parametrize("abi", ABIS)
def test_library_of_the_original_is_linked_or_the_flag_is_named(abi, tmp_path):
    part = built(tmp_path / "libpart", PART, "-shared", "-fPIC", compiler=program(f"mpicc.{abi}"))
    part.rename(tmp_path / "libpart.so")
    flags = [f"-L{tmp_path}", "-lpart", f"-Wl,-rpath,{tmp_path}"]
    path = built(tmp_path / "main", MAIN, f"--abi={abi}", "-Wall", "-Werror", *flags, compiler=MPICC)
    mpirun(3, path)
    path.unlink()
    for wrong in {"standard", *ABIS} - {abi}:
        assert f"--abi={abi}" in run(MPICC, f"--abi={wrong}", f"{path}.c", "-o", path, *flags,
                                     status=1).stderr
        assert not path.exists()


@pytest.mark.parametrize("abi", ABIS)
def test_constants_are_the_originals(abi, tmp_path):
    """Of those that are numbers in ours. Debian's releases are older, and lack 16-byte integers."""
    header = (BUILD / f"include/hawser/{abi}/mpi.h").read_text()
    numbers = re.findall(r"(?m)^#define (MPI_\w+) +\(?(?:\(MPI_\w+\) ?)?\(?-?\d", header)
    theirs = run(program(f"mpicc.{abi}"), "-E", "-dD", "-include", "mpi.h", "-xc", "/dev/null").stdout
    known = re.findall(r"(?m)^(?:#define|\s+) ?(MPI_[A-Z0-9_]+)\b", theirs)
    names = sorted(set(numbers) & set(known) - {"MPI_VERSION", "MPI_SUBVERSION", "MPI_INTEGER16"})
    assert len(names) > 100
    facts = [*names, "sizeof(MPI_Status)", "offsetof(MPI_Status, MPI_TAG)", "sizeof(MPI_Comm)",
             "sizeof(MPI_File)"]
    source = "#include <mpi.h>\n#include <stddef.h>\n#include <stdio.h>\nint main(void) {" + \
        "".join(f'printf("{fact} %ld\\n", (long)({fact}));' for fact in facts) + "}"
    ours = run(built(tmp_path / "ours", source, f"--abi={abi}", compiler=MPICC)).stdout
    original = run(built(tmp_path / "theirs", source, compiler=f"mpicc.{abi}")).stdout
    assert ours.splitlines() == original.splitlines()


@pytest.mark.parametrize("abi", ABIS)
def test_cxx_and_pkg_config_have_the_abi(abi, tmp_path):
    library = {"mpich": "libmpi.so.12", "openmpi": "libmpi.so.40"}[abi]
    flags = run("pkg-config", "--cflags", "--libs", BUILD / f"lib/pkgconfig/hawser-{abi}.pc").stdout.split()
    (tmp_path / "main.cpp").write_text(
        "#include <mpi.h>\nint main() { return MPI_Init(0, 0) || MPI_Finalize(); }")
    for path in (compiled(HEAT, tmp_path, *flags, "-lm", compiler="cc"),
                 compiled(tmp_path / "main.cpp", tmp_path, f"--abi={abi}", compiler=MPICXX)):
        assert f"[{library}]" in run("readelf", "-d", path).stdout
        mpirun(3, path)


@pytest.mark.slow
@pytest.mark.parametrize("abi", ABIS)
def test_cmake_has_the_abi(abi, tmp_path):
    (tmp_path / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.20)\nproject(user C)\nfind_package(MPI REQUIRED)\n"
        f'add_executable(heat "{HEAT}")\ntarget_link_libraries(heat MPI::MPI_C m)\n')
    run("cmake", "-GNinja", "-Bout", f"-DMPI_C_COMPILER={MPICC}", f"-DMPI_COMPILER_FLAGS=--abi={abi}",
        cwd=tmp_path)
    run("cmake", "--build", "out", cwd=tmp_path)
    assert "[libmpi.so." in run("readelf", "-d", tmp_path / "out/heat").stdout
    assert_correct(mpirun(3, tmp_path / "out/heat"))


@pytest.mark.slow
@pytest.mark.parametrize("abi", ["standard", *ABIS])
@pytest.mark.parametrize("compiler", ["gfortran", "flang-new-19"])
def test_fortran_compilers(compiler, abi, tmp_path):
    flags = [f"-fc={program(compiler)}", f"--abi={abi}"]
    if abi != "openmpi":  # Its mpi_f08 cannot keep an array section, which the example needs.
        assert_correct(mpirun(3, compiled(ROOT / "examples/heat.f90", tmp_path, *flags, compiler=MPIFORT)))
    for form in (["-DHEADER"], ["-DMPI"], ["-DF08"] + ["-DSECTIONS"] * (abi != "openmpi")):
        run(MPIFORT, *flags, *form, HERE / "three_bindings.F90", cwd=tmp_path)
        assert mpirun(3, tmp_path / "a.out").stdout == "correct\n"
        assert run(MPIFORT, *flags, *form, "-fdefault-integer-8", HERE / "three_bindings.F90", cwd=tmp_path,
                   status=None).returncode != 0


@pytest.mark.slow
def test_debians_parallel_hdf5_and_fftw(tmp_path):
    if not Path("/usr/include/fftw3-mpi.h").exists():
        missing("libfftw3-mpi-dev is not installed")
    path = compiled(HERE / "site_libraries.c", tmp_path, "--abi=openmpi",
                    "-lhdf5_openmpi", "-lfftw3_mpi", "-lfftw3", "-lm")
    for ranks in (1, 3):
        assert mpirun(ranks, path, cwd=tmp_path).stdout == "Hawser: correct\n"


@pytest.mark.slow
def test_program_for_mpichs_abi_runs_on_mpich(tmp_path):
    mpich = peers.installed("mpich5")
    path = compiled(HEAT, tmp_path, "--abi=mpich", "-lm")
    env = {"LD_LIBRARY_PATH": str(mpich / "lib")}
    loaded = run("ldd", path, env=env).stdout
    assert f"{mpich}/lib/libmpi.so.12" in loaded and "hawser" not in loaded
    assert_correct(run(mpich / "bin/mpiexec", "-n", 3, path, env=env))
