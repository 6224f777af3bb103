"""A program that is one of several never runs as a job of one."""
import socket

import pytest

from launching import assert_one_line, lines, reports
from support import MPIRUN, run, started


@pytest.mark.parametrize("variables, words", [
    ("JSM_NAMESPACE_SIZE=4", "in place of jsrun"),
    ("FLUX_JOB_SIZE=4 SLURM_STEP_NUM_TASKS=1", "-o pmi=simple"),
    ("PALS_RANKID=0", "in place of Cray's mpiexec"),
    ("ALPS_APP_PE=0", "in place of aprun"),
    ("MV2_COMM_WORLD_SIZE=4", "mpirun_rsh"),
    ("PMI_FD=77 PMI_RANK=0 PMI_SIZE=4", "(PMI_FD=77): that descriptor is closed"),
    ("PMI_FD=1 PMI_RANK=0 PMI_SIZE=4", "(PMI_FD=1): that descriptor is closed"),
    ("PMIX_NAMESPACE=slurm.pmix.5.0 SLURM_JOB_ID=5 SLURM_STEP_ID=1 SLURM_STEP_NUM_TASKS=4", "--mpi=pmix"),
])
def test_launcher_is_named_with_the_fix(actor, variables, words):
    done = run(actor, "report", env=dict(pair.split("=") for pair in variables.split()), status=1)
    assert done.stdout == ""
    assert_one_line(done.stderr, "cannot talk to", words)


@pytest.mark.parametrize("answer, words", [
    (b"", "hung up"),
    (b"cmd=response_to_init rc=-1\n", "answered 'cmd=response_to_init rc=-1'"),
    (b"x" * 70000, "has no end"),
], ids=["silence", "refusal", "noise"])
def test_descriptor_that_does_not_speak_pmi(actor, answer, words):
    near, far = socket.socketpair()
    env = {"PMI_FD": str(far.fileno()), "PMI_RANK": "1", "PMI_SIZE": "2"}
    with near, far, started(actor, "report", env=env, pass_fds=[far.fileno()]) as process:
        near.sendall(answer)
        near.shutdown(socket.SHUT_WR)
        out, err = process.communicate(timeout=120)
    assert (process.returncode, out) == (1, "")
    assert_one_line(err, "PMI_FD", words)


def test_port_that_nobody_listens_on(actor):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        done = run(actor, env={"PMI_PORT": f"127.0.0.1:{closed.getsockname()[1]}", "PMI_ID": "0"}, status=1)
    assert_one_line(done.stderr, "PMI_PORT", "refused")


@pytest.mark.parametrize("outer", [[], [MPIRUN]], ids=["alone", "in_a_rank"])
def test_srun_without_an_mpi_plugin(site, actor, outer):
    done = site.run(*outer, "srun", "--mpi=none", "-n", 4, actor, "report", status=1)
    assert done.stdout == "" and done.stderr.count("give srun --mpi=pmix or --mpi=pmi2") == 4


def test_pmix_without_its_library(site, actor, tmp_path):
    (tmp_path / "libpmix.so.2").touch()
    without = ["env", f"LD_LIBRARY_PATH={tmp_path}", actor, "report"]
    done = site.launch("pmix", 2, *without, status=1)
    assert done.stdout == "" and "cannot load libpmix.so.2" in done.stderr and "--mpi=pmi2" in done.stderr
    assert lines(site.launch("pmi2", 2, *without)) == reports(2)


def test_second_program_of_a_task(site, actor):
    done = site.launch("pmi2", 2, "sh", "-c", '"$0" report; "$0" report', actor, status=1)
    assert lines(done) == reports(2) and "one MPI program in each task" in done.stderr


@pytest.mark.parametrize("start", ["salloc -Q -n 4", "srun -n 1 --mpi=none", "srun -n 1 --mpi=pmi2",
                                   "srun -n 1 --mpi=pmix", "mpiexec.mpich -n 1", "mpirun.openmpi -n 1"])
def test_single_task_runs_jobs_of_one(site, actor, start):
    assert lines(site.run(*start.split(), "sh", "-c", '"$0" report; "$0" report', actor)) == 2 * reports(1)


def test_each_task_may_have_a_job_of_its_own(site, actor):
    done = site.run("srun", "--mpi=none", "-n", 3, MPIRUN, actor, "report")
    assert lines(done) == 3 * reports(1)
