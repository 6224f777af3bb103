import os
import socket
import struct
import subprocess

import pytest
from launching import PYTHON, RANK, assert_one_line, lines, read_until, reports
from support import MPIRUN, missing, mpirun, run, started


def test_program_without_mpirun_is_a_job_of_one(actor):
    result = run(actor, "report")
    assert (lines(result), result.stderr) == (reports(1), "")


def test_programs_of_one_command_form_one_job(actor):
    result = mpirun(2, actor, "report", "application", ":", actor, "report", "application")
    numbers = [f"rank {rank} is application {rank // 2}" for rank in range(3)]
    assert lines(result) == sorted(reports(3) + numbers)


def test_wrapper_may_close_descriptors(actor):
    wrapper = "import subprocess, sys; subprocess.run(sys.argv[1:], close_fds=True, check=True)"
    assert lines(mpirun(3, PYTHON, "-c", wrapper, actor, "report")) == reports(3)


def test_programs_run_in_turn_each_form_a_job(actor):
    result = mpirun(3, "sh", "-c", 'for i in 1 2 3; do "$0" report; done', actor)
    assert lines(result) == sorted(reports(3) * 3)


def test_second_program_on_some_ranks_only_does_not_hang(actor):
    result = mpirun(3, "sh", "-c", f'"$0"; [ {RANK} = 1 ] || "$0" barrier', actor, status=1)
    assert_one_line(result.stderr, "rank 1 exited without calling MPI_Init again")


def test_child_of_a_rank_is_a_job_of_one(actor):
    child = f"1:system='{actor}' report"
    result = mpirun(3, actor, child, "fork", "report", "finalize", child)
    assert (lines(result), result.stderr) == (sorted(reports(3) + reports(1) * 2), "")


def test_nested_mpirun_is_its_own_job(actor):
    result = mpirun(3, actor, f"2:system='{MPIRUN}' -n 2 '{actor}' report", "report")
    assert (lines(result), result.stderr) == (sorted(reports(3) + reports(2)), "")


@pytest.mark.parametrize("variable",
                         ["PMI_SIZE", "OMPI_COMM_WORLD_SIZE", "PMIX_RANK", "SLURM_STEP_NUM_TASKS"])
def test_foreign_launcher_is_an_error_unless_ours_is_nearer(actor, variable):
    result = run(actor, "report", env={variable: "2"}, status=None)
    assert result.returncode > 0 and result.stdout == "" and f"{variable}=2" in result.stderr
    assert lines(mpirun(2, actor, "report", env={variable: "2"})) == reports(2)


@pytest.mark.parametrize("env", [{"SLURM_NTASKS": "8", "SLURM_PROCID": "0"},
                                 {"SLURM_STEP_NUM_TASKS": "1", "PMIX_RANK": "0"}])
def test_batch_script_or_single_task_is_a_job_of_one(actor, env):
    assert lines(run(actor, "report", env=env)) == reports(1)


@pytest.mark.parametrize("change, complaint", [
    ("HAWSER_JOB_SECRET=" + "0" * 64, "did not admit"),
    ("HAWSER_JOB_SECRET=", "HAWSER_JOB_SECRET, which mpirun sets"),
    ("HAWSER_JOB_RANK=7", "did not admit"),
    ("HAWSER_JOB_RANK=x", "HAWSER_JOB_RANK, which mpirun sets"),
    ("HAWSER_JOB_SOCKET=$HAWSER_JOB_SOCKET-gone", "cannot reach"),
])
def test_changed_variable_is_an_error_that_spares_the_job(actor, change, complaint):
    result = mpirun(2, "sh", "-c", f'{change} "$0" report || "$0" report', actor)
    assert lines(result) == reports(2)
    assert complaint in result.stderr


def test_garbage_on_the_socket_is_dropped(actor):
    script = f'[ {RANK} = 0 ] && echo $HAWSER_JOB_SOCKET && read go; exec "$0" report'
    with started(MPIRUN, "sh", "-c", script, actor, stdin=subprocess.PIPE) as job:
        address = "\0" + read_until(job.stdout.fileno(), "\n").strip()

        def connected():
            caller = socket.socket(socket.AF_UNIX)
            caller.settimeout(30)
            caller.connect(address)
            assert caller.recv(4096)
            return caller

        for garbage in [b"\xff" * 4, struct.pack("<I", 0), struct.pack("<IB", 1, 200),
                        struct.pack("<IBiI", 9, 2, 1, 0), struct.pack("<IBiI", 9, 2, 1, 1 << 31)]:
            with connected() as caller:
                caller.sendall(garbage)
                assert caller.recv(4096) == b""
        silent = [connected() for _ in range(200)]
        assert job.communicate("\n", 30) == (reports(1)[0] + "\n", "")
        for caller in silent:
            caller.close()


def test_soft_descriptor_limit_is_raised_for_many_ranks(actor):
    assert lines(run("prlimit", "--nofile=32:", MPIRUN, "-n", 260, actor, "report")) == reports(260)


def test_hard_descriptor_limit_is_named():
    result = run("prlimit", "--nofile=32:32", MPIRUN, "-n", 32, "echo", status=1)
    assert result.stdout == ""
    assert_one_line(result.stderr, "ulimit -Hn")


def test_job_needs_no_temporary_folder_name_or_passwd_entry(actor):
    unshare = ["unshare", "--user", "--map-root-user", "--mount", "--net", "--uts"]
    if run(*unshare, "true", status=None).returncode != 0:
        missing("user namespaces are not allowed")
    script = ("mount -t tmpfs -o ro none /dev/shm && hostname no-such-host && "
              'exec unshare --user --map-user=54321 env -i TEST_MARK=$TEST_MARK TMPDIR=/absent "$@"')
    result = run(*unshare, "sh", "-c", script, "sh", MPIRUN, "-n", 3, actor, "report")
    assert (lines(result), result.stderr) == (reports(3), "")


def test_notice_is_printed_once_with_its_ranks(actor):
    misspelt = ["-env", "HAWSER_STAST", "1", actor]
    result = mpirun(3, *misspelt, ":", actor, ":", *misspelt)
    first, second, third = result.stderr.splitlines()
    assert first == "hawser: HAWSER_STAST is not a setting. Did you mean HAWSER_STATS?"
    assert third == "  More: hawser explain unknown-setting"
    assert second.startswith(f"  Seen by ranks 0-2,4 on {os.uname().nodename}. The variable was ignored.")


def test_notice_does_not_wait_for_the_end_of_the_job(actor):
    with started(MPIRUN, "-env", "HAWSER_STAST", "1", actor, "sleep=600000", ":", actor) as job:
        read_until(job.stderr.fileno(), "Seen by rank 0 ")
        job.kill()


def test_job_of_one_prints_its_own_notice(actor):
    assert "Seen by rank 0 " in run(actor, env={"HAWSER_STAST": "1"}).stderr


def test_counters_are_summed_over_the_job(actor):
    def sent_to_self(*launcher):
        def counted(bytes):
            text = run(*launcher, actor, f"send={bytes}", env={"HAWSER_STATS": "1"}).stderr
            counters = dict(line.split() for line in text.splitlines())
            assert len(counters) == text.count("\n")
            return int(counters["bytes_sent_self"])
        return counted(2048) - counted(1024)

    assert sent_to_self() == 1024
    assert sent_to_self(MPIRUN, "-n", 3) == 3 * 1024
