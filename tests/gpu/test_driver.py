"""Finding the driver, what the tools say of it, and our declarations of it."""
import json
import os
import platform
import shutil
from pathlib import Path

import pytest
from devices import FAST_PATHS, GPU_SUITE, STAND_IN, counters
from test_suites import OVER_TCP

from support import BUILD, HAWSER, ROOT, compiled, mpirun, program, run

HERE = Path(__file__).parent
DRIVER = {"LD_LIBRARY_PATH": STAND_IN["LD_LIBRARY_PATH"]}


@pytest.fixture(scope="module")
def scenes(tmp_path_factory):
    return compiled(HERE / "scenes.c", tmp_path_factory.mktemp("scenes"), HERE / "gpu.c", "-ldl", "-rdynamic")


@pytest.mark.parametrize("settings", [{}, OVER_TCP], ids=["shm", "tcp"])
def test_a_driver_within_reach_is_neither_loaded_nor_looked_for_in_each_call(scenes, settings):
    done = mpirun(2, scenes, "idle", env=DRIVER | settings)
    assert sorted(done.stdout.splitlines()) == ["asked at first: 1, later: 0"] * 2 + ["driver loaded: 0"] * 2
    assert done.stderr == ""


def test_the_stand_ins_memory_faults(scenes):
    assert "SIGSEGV" in mpirun(1, scenes, "touch", env=DRIVER, status=139).stderr


def test_driver_is_found_after_a_plugin_has_come_and_gone(scenes, tmp_path):
    plugin = compiled(HERE / "gpu.c", tmp_path, "-shared", "-fPIC", compiler=program("cc"))
    assert mpirun(1, scenes, "copy", plugin, env=DRIVER).stdout == "plugin loaded: 0\ngot 42\n"


def test_driver_is_found_where_it_was_loaded_first(scenes):
    assert mpirun(1, "env", "LD_PRELOAD=libcuda.so.1", scenes, "copy", env=DRIVER).stdout == "got 42\n"


def test_device_memory_is_recognised_though_an_attribute_is_refused(scenes):
    assert mpirun(1, scenes, "copy", env=DRIVER | {"STAND_IN_HAS_NO_IDS": "1"}).stdout == "got 42\n"


def test_failed_copy_ends_the_job_and_names_the_cause(scenes):
    done = mpirun(1, scenes, "copy", env=DRIVER | {"STAND_IN_COPY_STATUS": "700"}, status=None)
    assert done.returncode != 0 and "CUDA could not finish a copy: CUDA_ERROR_ILLEGAL_ADDRESS" in done.stderr


def examined(**variables):
    report = json.loads(run(HAWSER, "doctor", "--json", env=DRIVER | variables, status=None).stdout)
    return report["hosts"][0], [each["text"] for each in report["findings"] if each["id"] == "gpu"]


def test_doctor_lists_gpus_and_finds_a_driver_that_fails():
    host, findings = examined()
    assert (host["gpus"], host["cuda_version"], findings) == (["Stand-in 0", "Stand-in 1"], "12.4", [])
    assert "Stand-in 1, CUDA 12.4" in run(HAWSER, "doctor", env=DRIVER, status=None).stdout
    assert examined(STAND_IN_INIT_STATUS="100")[1] == []
    host, findings = examined(STAND_IN_INIT_STATUS="803")
    assert host["gpus"] == [] and "cuInit fails with error 803" in findings[0]


@pytest.mark.parametrize("memory, staged", [("device", True), ("managed", True), ("pinned", False)])
def test_bench_measures_each_kind_of_memory(memory, staged):
    done = run(HAWSER, "bench", "latency", "-n", 2, "--memory", memory, "--time", 1, "--max-size", 4,
               "--json", env=STAND_IN)
    assert [each["bytes"] for each in json.loads(done.stdout)["results"]] == [1, 4]
    assert (counters(done.stderr)["gpu_bytes_staged"] > 0) == staged


def test_bench_refuses_what_it_cannot_have():
    assert "--memory" in run(HAWSER, "bench", "--memory", "tape", status=2).stderr
    done = run(HAWSER, "bench", "-n", 2, "--memory", "device", env=DRIVER | {"STAND_IN_INIT_STATUS": "100"},
               status=None)
    assert done.returncode != 0 and "cuInit failed with error 100" in done.stderr


@pytest.mark.slow
@pytest.mark.parametrize("verb, expected", [("test", "passed  suite io"), ("bench", "The allreduce is")])
def test_script_for_hardware_runs_from_a_prefix_that_was_moved(verb, expected, tmp_path):
    for folder in ("bin", "lib", "libexec", "bench", "tests"):
        shutil.copytree(BUILD / folder, tmp_path / folder, symlinks=True,
                        ignore=shutil.ignore_patterns("CMakeFiles", "unit_*"))
    done = run(ROOT / "dev", verb, "gpu", tmp_path, env={"LD_LIBRARY_PATH": str(tmp_path / "tests/stand-in")},
               memory=16 << 30, timeout=1800)
    assert expected in done.stdout


@pytest.fixture(scope="module")
def toolkit():
    """A folder with cuda.h and ptxas: the one that CUDA_HOME names, or else conda-forge's."""
    if "CUDA_HOME" in os.environ:
        return Path(os.environ["CUDA_HOME"])
    folder = Path(os.environ.get("MPI_PEERS", Path.home() / ".cache/mpi-peers")) / "cuda"
    if not (folder / "bin/ptxas").exists():
        headers = "cuda-cudart-dev_linux-" + {"x86_64": "64"}.get(platform.machine(), "aarch64")
        run(program("micromamba"), "create", "-q", "-y", "-p", folder, "-c", "conda-forge", "--no-deps",
            f"{headers}=12", "cuda-nvcc-tools=12", memory=16 << 30, timeout=1800)
    return folder


@pytest.mark.slow
def test_declarations_agree_with_cuda_h(toolkit):
    header = next(toolkit.glob("**/include/cuda.h"))
    run(program("c++"), "-std=c++20", "-fsyntax-only", f"-I{header.parent}", f"-I{ROOT}/src", "-x", "c++",
        HERE / "against_cuda_h.hpp")


@pytest.mark.slow
def test_every_kernel_assembles(toolkit, tmp_path):
    keeping = {"STAND_IN_PTX_FOLDER": str(tmp_path)}
    mpirun(2, GPU_SUITE, "every_operation", env=STAND_IN | FAST_PATHS | keeping)
    kernels = list(tmp_path.glob("*.ptx"))
    assert len(kernels) == 2 * 4 + 4 * 7
    for kernel in kernels:
        run(toolkit / "bin/ptxas", "--gpu-name", "sm_90", "--warning-as-error", kernel, "-o", os.devnull)
