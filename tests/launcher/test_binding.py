import os

import pytest
from launching import RANK
from support import MPIRUN, missing, run

TWO_CORES = "package:1 core:2 pu:1"
ONE_CORE_TWO_THREADS = "package:1 core:1 pu:2"


def placement(ranks, *flags, topology=TWO_CORES, cpus="0,1"):
    """Each rank's CPUs, on CPUs 0 and 1 as hwloc is told to see them."""
    if not {0, 1} <= os.sched_getaffinity(0):
        missing("CPUs 0 and 1 are not both allowed")
    result = run("taskset", "-c", cpus, MPIRUN, "-n", ranks, *flags, "sh", "-c",
                 f"echo {RANK} $(grep Cpus_allowed_list /proc/self/status)",
                 env={"HWLOC_SYNTHETIC": topology} if topology else {})
    assert result.stderr == ""
    return " ".join(line.split()[-1] for line in sorted(result.stdout.splitlines()))


@pytest.mark.parametrize("ranks, expected", [
    (1, "0-1"), (2, "0 1"), (3, "0-1 0-1 0-1"), (4, "0 0 1 1"), (5, "0-1 0-1 0-1 0-1 0-1"),
    (6, "0 0 0 1 1 1"),
])
def test_ranks_share_the_cores_evenly_or_are_unbound(ranks, expected):
    assert placement(ranks) == expected


def test_a_share_is_made_of_whole_cores():
    assert placement(2, topology=ONE_CORE_TWO_THREADS) == "0-1 0-1"


def test_cores_outside_the_cpuset_are_not_shared_out():
    assert placement(2, topology="package:2 core:8 pu:1") == "0 1"
    assert placement(2, cpus="1") == "1 1"


@pytest.mark.parametrize("ranks, unit, topology, expected", [
    (2, "none", TWO_CORES, "0-1 0-1"),
    (1, "core", TWO_CORES, "0"),
    (3, "core", TWO_CORES, "0 0 1"),
    (2, "hwthread", ONE_CORE_TWO_THREADS, "0 1"),
    (2, "socket", TWO_CORES, "0-1 0-1"),
    (2, "socket", "package:2 core:1 pu:1", "0 1"),
])
def test_bind_to_gives_each_rank_one_unit(ranks, unit, topology, expected):
    assert placement(ranks, "--bind-to", unit, topology=topology) == expected


def test_the_real_topology_loads():
    assert placement(2, "--bind-to", "hwthread", topology=None) == "0 1"
