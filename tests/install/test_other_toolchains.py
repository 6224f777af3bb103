"""Builds with conda-forge's toolchains: the portable tarball, the conda package, and the newest GCC."""
import os
import platform
import re
import shutil
import sys
from pathlib import Path

import peers
import pytest
from cluster import cluster
from support import GIB, ROOT, compiled, missing, program, run

pytestmark = pytest.mark.slow
BUILDING = {"timeout": 3600, "memory": 16 * GIB, "cwd": ROOT}
HEAT = ROOT / "examples/heat.c"


def assert_correct(result, ranks):
    assert re.fullmatch(rf"heat: .* on {ranks} ranks; .*: correct\n", result.stdout)


@pytest.fixture(scope="module")
def portable(tmp_path_factory):
    program("micromamba")
    folder = tmp_path_factory.mktemp("portable")
    tarball = run(ROOT / "dev", "package", "portable", **BUILDING).stdout.splitlines()[-1]
    run("tar", "-xf", tarball, "-C", folder, cwd=ROOT)
    [prefix] = folder.iterdir()
    return prefix


def test_portable_tarball_needs_only_an_old_glibc(portable, tmp_path):
    tools = peers.FOLDER / "portable"
    triple = f"{platform.machine()}-conda-linux-gnu"
    root = tmp_path / "root"
    shutil.copytree(tools / triple / "sysroot/lib64", root / "lib64", symlinks=True,
                    ignore=lambda folder, names: [name for name in names if ".so" not in name])
    assert (root / "lib64/libc-2.28.so").exists()
    shutil.copytree(portable, root / "opt/hawser", symlinks=True)
    compiled(HEAT, root, "-lm", f"-cc={tools}/bin/{triple}-gcc", compiler=portable / "bin/mpicc")
    inside = [program("bwrap"), "--bind", root, "/", "--bind", "/proc", "/proc", "--ro-bind", "/sys", "/sys",
              "--dev", "/dev"]
    for transports in ("shm", "tcp"):
        job = ["/opt/hawser/bin/mpirun", "-n", 4, "--set", f"transports={transports}", "/heat"]
        assert_correct(run(*inside, *job), 4)
    assert "shm" in run(*inside, "/opt/hawser/bin/hawser", "info").stdout


def test_portable_tarball_loads_the_hosts_network_libraries(portable, tmp_path):
    heat = compiled(HEAT, tmp_path, "-lm", compiler=portable / "bin/mpicc")
    over_libfabric = ["--set", "transports=ofi", "--set", "ofi_provider=tcp"]
    assert_correct(run(portable / "bin/mpirun", "-n", 2, *over_libfabric, heat), 2)
    with_pmix = [program("mpirun.openmpi"), "--allow-run-as-root", "--oversubscribe"]
    assert_correct(run(*with_pmix, "-n", 3, heat), 3)
    assert "built without" not in run(portable / "bin/hawser", "info").stdout


@pytest.mark.parametrize("hosts", ["h0:4", "h0:2,h1:2"])
def test_portable_tarball_runs_hpcc(portable, hosts, tmp_path):
    sample = Path("/usr/share/doc/hpcc/examples/_hpccinf.txt")
    if not sample.exists():
        missing(f"{sample} is not installed")
    shutil.copy(sample, tmp_path / "hpccinf.txt")
    with cluster() as net:
        done = net.run(portable / "bin/mpirun", "-H", hosts, "--set", "stats=1", "-x", "OMP_NUM_THREADS=1",
                       program("hpcc"), cwd=tmp_path, timeout=600)
    report = (tmp_path / "hpccoutf.txt").read_text()
    assert "\nSuccess=1\n" in report and "\nCommWorldProcs=4\n" in report and "FAILED" not in report
    assert ("bytes_sent_tcp 0\n" in done.stderr) == (hosts == "h0:4")


def test_newest_compiler_and_libraries_with_no_optional_part(tmp_path, monkeypatch):
    program("micromamba")
    monkeypatch.syspath_prepend(ROOT / "packaging")
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    from portable import PARTS, toolchain
    tools = peers.FOLDER / "newest"
    env = toolchain(tools, ["gxx_{0}", "fmt", "libhwloc", "libxml2-devel", "jsoncpp", "libsodium"])
    env["LDFLAGS"] = f"-Wl,-rpath-link,{tools}/lib"  # As activating the environment would.
    said = run("cmake", "-B", tmp_path, "-DCMAKE_BUILD_TYPE=None", "-DHAWSER_LTO=OFF", "-DHAWSER_WERROR=ON",
               f"-DCMAKE_BUILD_RPATH={tools}/lib", *(f"-DHAWSER_{part}=OFF" for part in PARTS), env=env,
               **BUILDING).stdout
    assert said.count("is off") == len(PARTS)
    run("cmake", "--build", tmp_path, "--parallel", os.cpu_count(), **BUILDING)
    heat = compiled(HEAT, tmp_path, "-lm", env["LDFLAGS"], compiler=tmp_path / "bin/mpicc")
    for transports in ("shm", "tcp"):
        assert_correct(run(tmp_path / "bin/mpirun", "-n", 3, "--set", f"transports={transports}", heat), 3)
    assert "built without" in run(tmp_path / "bin/hawser", "info").stdout


SOLVER = """
import numpy, scipy.linalg
from mpi4py import MPI
world = MPI.COMM_WORLD
matrix = numpy.diag([world.rank + 1.0, 1.0])
world.Allreduce(MPI.IN_PLACE, matrix)
if world.rank == 0:
    print(MPI.Get_library_version().split()[0], round(scipy.linalg.det(matrix)))
"""


def test_conda_package_runs_its_environments_programs_and_the_systems(tmp_path):
    micromamba = program("micromamba")
    run(ROOT / "dev", "package", "conda", **BUILDING)
    package = max(ROOT.glob("build/packages/conda/linux-*/hawser-*.conda"), key=os.path.getmtime)
    environment = tmp_path / "environment"
    run(micromamba, "create", "-qy", "-p", environment, "-c", "conda-forge", "mpi4py", "mpich", "scipy",
        "fmt",
        "jsoncpp", "libhwloc", **BUILDING)
    run(micromamba, "install", "-qy", "-p", environment, package, **BUILDING)
    active = [micromamba, "run", "-p", environment, "env", "OPENBLAS_NUM_THREADS=1"]
    assert run(*active, "mpirun", "-n", 3, "python", "-c", SOLVER).stdout == "Hawser 18\n"
    heat = compiled(HEAT, tmp_path, "-lm", compiler=program("mpicc.openmpi"))
    assert_correct(run(*active, "mpirun", "-n", 3, heat), 3)
