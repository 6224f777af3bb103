"""A hang that cannot be proved gets an account, with Python's lines, and a job that goes on gets none."""
import sys
from pathlib import Path

import pytest

import support
from watching import at, read_until

SCRIPT = Path(__file__).with_name("polling.py")
JOB = ["--set", "stuck_seconds=1", sys.executable, SCRIPT, support.BUILD / "lib/libmpi_abi.so.1"]
pytestmark = pytest.mark.skipif(support.SANITIZED, reason="Python cannot load a sanitized library")


@pytest.mark.parametrize("transports", ["shm", pytest.param("tcp", marks=pytest.mark.slow)])
def test_ranks_that_poll_or_have_idle_threads_are_probably_stuck(transports):
    with support.started(support.MPIRUN, "-n", 3, "--set", f"transports={transports}", *JOB) as job:
        said = read_until(job.stderr, "hawser explain probably-stuck")
        assert job.poll() is None
        job.terminate()
        job.wait(30)
    assert said.startswith("hawser: probably stuck: no message has arrived for 1.0 s")
    assert f"latest MPI_Iprobe, in poll at {at('poll', SCRIPT)}\n" in said
    assert f"from rank 0, tag 7, on MPI_COMM_WORLD, in wait at {at('wait', SCRIPT)}\n" in said


def test_a_job_with_a_message_now_and_then_is_left_alone():
    assert support.mpirun(3, *JOB, "sends").stderr == ""
