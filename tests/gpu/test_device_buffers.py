"""The MPI suites with their buffers on a device, and the suite of what only devices have, on one host."""
import pytest
from devices import FAST_PATHS, GPU_SUITE, STAND_IN, SUITES, passed, relocated
from test_suites import OVER_OFI, OVER_TCP

from support import BUILD, mpirun

slow = pytest.mark.slow
VARIANTS = {
    "tcp": OVER_TCP,
    "ofi": OVER_OFI,
    "fast_paths": FAST_PATHS,
    "no_budget": {"HAWSER_GPU_STAGING_MEMORY": "0"},
    "one_block_over_tcp": OVER_TCP | {"HAWSER_GPU_STAGING_MEMORY": "256K"},
    "all_rendezvous": {"HAWSER_EAGER_LIMIT": "0"},
}


@pytest.fixture
def job(tmp_path):
    def run(ranks, *command, env=None):
        return passed(mpirun(ranks, *command, env=STAND_IN | (env or {}), cwd=tmp_path, timeout=600))
    return run


@pytest.mark.parametrize("ranks, how", [
    (2, "all"), *(pytest.param(*each, marks=slow) for each in [(1, "all"), (3, "all"), (5, "mixed")])])
@pytest.mark.parametrize("suite", SUITES)
def test_suite(job, suite, ranks, how):
    job(ranks, *relocated(BUILD / f"tests/mpi_{suite}", how))


@slow
@pytest.mark.parametrize("variant", VARIANTS)
@pytest.mark.parametrize("suite", ["p2p", "coll", "rma"])
def test_suite_with_settings(job, suite, variant):
    job(3, *relocated(BUILD / f"tests/mpi_{suite}"), env=VARIANTS[variant])


@slow
@pytest.mark.parametrize("suite", ["threads", "p2p", "coll", "io"])
def test_suite_at_thread_multiple(job, suite):
    job(3, *relocated(BUILD / f"tests/mpi_{suite}"), "--threads")


def test_defaults_use_neither_ipc_nor_kernels(job):
    counted = job(3, GPU_SUITE)
    assert counted["gpu_bytes_ipc"] == counted["gpu_bytes_reduced"] == counted["gpu_staging_shortages"] == 0


@pytest.mark.parametrize("ranks", [2, pytest.param(3, marks=slow), pytest.param(5, marks=slow)])
def test_fast_paths(job, ranks):
    counted = job(ranks, GPU_SUITE, env=FAST_PATHS)
    assert counted["gpu_bytes_reduced"] > 0
    assert 0 < counted["gpu_ipc_opens"] < counted["sends_rendezvous"] / 4, "handles are not cached"


@slow
@pytest.mark.parametrize("forced", [
    "allreduce:recursive_doubling,reduce:binomial,scan:recursive_doubling,reduce_scatter:pairwise",
    "allreduce:halving_doubling,reduce:halving_gather,scan:chain,reduce_scatter:recursive_halving",
    "allreduce:pairwise_ring,reduce:two_trees,scan:two_trees,reduce_scatter:two_halvings",
    "allreduce:two_halvings"])
def test_every_algorithm_reduces_on_a_device(job, forced):
    counted = job(5, GPU_SUITE, "every_form", env=FAST_PATHS | {"HAWSER_COLLECTIVES": forced})
    assert counted["gpu_bytes_reduced"] > 0


def test_kernels_need_no_room_on_the_device(job):
    only_the_operands = {"STAND_IN_DEVICE_BYTES": str(2_200_000)}
    assert job(3, GPU_SUITE, "every_form", env=FAST_PATHS | only_the_operands)["gpu_bytes_reduced"] > 0


def test_slow_device_holds_back_a_long_put(job):
    job(2, GPU_SUITE, "put_may_be_longer", env={"STAND_IN_DELAY_MICROSECONDS": "3000"})


def test_spent_budget_only_slows_a_job(job):
    counted = job(3, GPU_SUITE, "nonblocking", env=VARIANTS["one_block_over_tcp"])
    assert counted["gpu_staging_shortages"] > 0


@pytest.mark.parametrize("settings", [{}, OVER_TCP, FAST_PATHS], ids=["staged", "tcp", "fast_paths"])
def test_messages_collectives_and_windows_never_block_on_a_copy(job, settings):
    late = {"STAND_IN_FORBID_WAITS": "1", "STAND_IN_DELAY_MICROSECONDS": "3000"}
    job(3, GPU_SUITE, "nonblocking", env=settings | late | {"HAWSER_SPIN_MICROSECONDS": "0"})
