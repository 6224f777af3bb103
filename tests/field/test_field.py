"""Ways in which MPI jobs fail at real sites."""
import os
from pathlib import Path

import pytest
from cluster import cluster

from support import MPIRUN, compiled, mpirun, run, started

CPUS = sorted(os.sched_getaffinity(0))


@pytest.fixture(scope="module")
def cases(tmp_path_factory):
    return compiled(Path(__file__).with_name("cases.c"), tmp_path_factory.mktemp("cases"), "-fopenmp")


def assert_quiet_success(done):
    assert (done.stdout, done.stderr) == ("ok\n", "")


@pytest.mark.parametrize("transports", ["shm", "tcp"])
@pytest.mark.parametrize("name", ["open_requests", "threads"])
def test_case(cases, name, transports):
    assert_quiet_success(mpirun(3, cases, name, env={"HAWSER_TRANSPORTS": transports}))


def test_dev_shm_of_one_mebibyte_and_a_read_only_temporary_folder(cases):
    with cluster(hosts=1, rails=1) as net:
        net.run("sh", "-ec", "mount -t tmpfs -o size=1M none /dev/shm; mkdir /run/fixed; "
                             "mount -t tmpfs -o ro none /run/fixed")
        assert_quiet_success(net.mpirun("-n", 3, cases, "exchange", env={"TMPDIR": "/run/fixed"}))


def test_broken_libraries_that_the_job_does_not_need(cases, tmp_path):
    for name in "libibverbs.so.1", "libfabric.so.1", "libpmix.so.2", "libdw.so.1":
        (tmp_path / name).write_text("not a library")
    with cluster() as net:
        assert_quiet_success(net.mpirun("--host", "h0,h1,h1", "env", f"LD_LIBRARY_PATH={tmp_path}",
                                        cases, "exchange"))


def test_cpuset_of_one_core_is_kept_to(cases):
    one_core = ["taskset", "-c", CPUS[-1], MPIRUN, "-n", 3]
    assert run(*one_core, "grep", "Cpus_allowed_list", "/proc/self/status").stdout.split()[1::2] == (
        [str(CPUS[-1])] * 3)
    assert_quiet_success(run(*one_core, cases, "exchange"))


def test_two_jobs_and_their_threads_have_every_core(cases):
    with started(MPIRUN, "-n", 1, cases, "openmp") as one, started(MPIRUN, "-n", 1, cases, "openmp") as other:
        for job in one, other:
            assert job.communicate(timeout=120) == (f"{len(CPUS)} CPUs\nok\n", "")


@pytest.mark.slow
def test_rank_that_finalizes_a_minute_late_is_waited_for_asleep(cases):
    assert_quiet_success(mpirun(3, cases, "late", timeout=180))
