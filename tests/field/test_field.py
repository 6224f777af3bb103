"""Ways in which MPI jobs fail at real sites."""
import os
from pathlib import Path

import pytest
from cluster import cluster

from support import AS_A_USER, GIB, MPIRUN, compiled, missing, mpirun, run, started

CPUS = sorted(os.sched_getaffinity(0))


@pytest.fixture(scope="module")
def cases(tmp_path_factory):
    return compiled(Path(__file__).with_name("cases.c"), tmp_path_factory.mktemp("cases"), "-fopenmp")


def assert_quiet_success(done):
    assert (done.stdout, done.stderr) == ("ok\n", "")


@pytest.mark.parametrize("transports", ["shm", "tcp"])
@pytest.mark.parametrize("name", ["exchange", "open_requests", "threads"])
def test_case(cases, name, transports):
    assert_quiet_success(run(*AS_A_USER, MPIRUN, "-n", 3, cases, name, env={"HAWSER_TRANSPORTS": transports}))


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


def test_ranks_that_share_no_transport_say_so(cases):
    done = run(MPIRUN, "-env", "HAWSER_TRANSPORTS", "tcp", cases, "exchange", ":", cases, "exchange",
               status=None)
    assert done.returncode != 0 and "no transport reaches it" in done.stderr


def test_cpuset_of_one_core_is_kept_to(cases):
    one_core = ["taskset", "-c", CPUS[-1], MPIRUN, "-n", 3]
    assert run(*one_core, "grep", "Cpus_allowed_list", "/proc/self/status").stdout.split()[1::2] == (
        [str(CPUS[-1])] * 3)
    assert_quiet_success(run(*one_core, cases, "exchange"))


def test_ranks_on_one_core_do_not_spin_against_each_other(cases):
    assert_quiet_success(run("taskset", "-c", CPUS[-1], MPIRUN, "-n", 2, cases, "rally"))


@pytest.mark.slow
def test_nor_do_they_hand_the_core_to_a_busy_neighbour_for_each_message(cases):
    """The kernel schedules each session as a group, so the neighbour must be in the ranks'."""
    beside_a_busy_process = ["sh", "-c", 'while :; do :; done & "$@"; kill $!', "sh"]
    assert_quiet_success(run("taskset", "-c", CPUS[-1], MPIRUN, cases, "rally", ":", *beside_a_busy_process,
                             cases, "rally"))


@pytest.fixture
def half_a_core():
    """A control group below this process's own."""
    own = dict(line.split(":", 2)[1:] for line in Path("/proc/self/cgroup").read_text().splitlines())
    older = next((f"cpu{path}" for names, path in own.items() if "cpu" in names.split(",")), None)
    group = Path(f"/sys/fs/cgroup/{older or own['']}/hawser-test-{os.getpid()}")
    try:
        try:
            group.mkdir()
            (group / ("cpu.cfs_quota_us" if older else "cpu.max")).write_text("50000")
        except OSError as error:
            missing(f"cannot set a CPU quota: {error}")
        yield group
    finally:
        if group.exists():
            group.rmdir()


@pytest.mark.slow
def test_cpu_quota(cases, half_a_core):
    assert_quiet_success(run("sh", "-ec", 'echo $$ >"$0"; exec "$@"', half_a_core / "cgroup.procs",
                             MPIRUN, "-n", 3, cases, "rally"))


@pytest.mark.slow
def test_three_gibibytes_in_one_send_and_one_write(cases, tmp_path):
    assert_quiet_success(mpirun(2, cases, "three_gibibytes", cwd=tmp_path, memory=5 * GIB, timeout=600))


def test_two_jobs_and_their_threads_have_every_core(cases):
    with started(MPIRUN, "-n", 1, cases, "openmp") as one, started(MPIRUN, "-n", 1, cases, "openmp") as other:
        for job in one, other:
            assert job.communicate(timeout=120) == (f"{len(CPUS)} CPUs\nok\n", "")


@pytest.mark.slow
def test_rank_that_finalizes_a_minute_late_is_waited_for_asleep(cases):
    assert_quiet_success(mpirun(3, cases, "late", timeout=180))
