"""Runs jobs over the stand-in driver."""
import re

from support import BUILD

STAND_IN = {"LD_LIBRARY_PATH": str(BUILD / "tests/stand-in"), "HAWSER_STATS": "1", "TEST_QUEUE_DEPTH": "1000"}
FAST_PATHS = {"HAWSER_GPU_IPC": "1", "HAWSER_GPU_KERNELS": "1"}
GPU_SUITE = BUILD / "tests/gpu_suite"
SUITES = ["p2p", "coll", "datatype", "rma", "io", "partitioned"]


def relocated(program, how="all"):
    """The command that runs a program with its buffers on a device. relocate.c lists the ways."""
    return ["env", f"LD_PRELOAD={BUILD}/tests/librelocate.so", f"TEST_DEVICE_BUFFERS={how}", program]


def counters(stderr):
    return {name: int(value) for name, value in re.findall(r"(?m)^(\w+) (\d+)$", stderr)}


def passed(done):
    """Checks that a suite ran on device buffers and that nothing was printed but counters. Returns those."""
    assert any(line.startswith("ok ") for line in done.stdout.splitlines())
    assert re.sub(r"(?m)^\w+ \d+\n", "", done.stderr) == ""
    counted = counters(done.stderr)
    assert counted["gpu_bytes_staged"] + counted["gpu_bytes_ipc"] + counted["gpu_bytes_reduced"] > 0
    return counted
