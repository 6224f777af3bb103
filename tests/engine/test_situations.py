"""What happens to real jobs on one host: sandboxes, signals, late ranks, threads and mistakes."""
from pathlib import Path

import pytest

from support import compiled, mpirun, program, run


@pytest.fixture(scope="module")
def situations(tmp_path_factory):
    return compiled(Path(__file__).parent / "situations.c", tmp_path_factory.mktemp("situations"), "-pthread")


def counters(done):
    return {name: int(value) for name, value in map(str.split, done.stderr.splitlines())}


@pytest.mark.parametrize("ranks", [2, 3])
@pytest.mark.parametrize("name", ["container", "reads_denied_midway", "writes_denied_midway", "profiler",
                                  "threads", "guests"])
def test_job_finishes_silently(situations, name, ranks):
    done = mpirun(ranks, situations, name)
    assert (done.stdout, done.stderr) == ("ok\n", "")


@pytest.mark.parametrize("ranks", [2, 3])
def test_job_with_loose_ends_finishes_and_names_only_the_unreceived(situations, ranks):
    done = mpirun(ranks, situations, "loose_ends")
    assert done.stdout == "ok\n" and done.stderr.count("hawser:") == 1
    assert "messages on MPI_COMM_WORLD were never received; the first has tag 1 " in done.stderr


@pytest.mark.parametrize("name, ranks, counter", [
    ("late_rank", 2, "sleeps"),
    ("late_rank", 5, "sleeps"),
    ("full_ring", 2, "sends_parked"),
    ("many_peers", 24, "bytes_sent_shm"),
    ("many_meetings", 3, "collectives_direct"),
])
def test_job_takes_the_path_meant(situations, name, ranks, counter):
    done = mpirun(ranks, situations, name, env={"HAWSER_STATS": "1"})
    assert done.stdout == "ok\n"
    assert counters(done)[counter] > 0


def test_one_rank_without_boards_keeps_all_on_messages(situations):
    done = mpirun(2, situations, "many_meetings", ":", "-n", "1", "env", "HAWSER_DIRECT_COLLECTIVES=0",
                  situations, "many_meetings", env={"HAWSER_STATS": "1"})
    assert counters(done)["collectives_direct"] == 0


def test_program_without_mpirun_is_a_job_of_one(situations):
    assert run(situations, "threads").stdout == "ok\n"


@pytest.mark.parametrize("name, words", [
    ("bad_rank", ["MPI_Send", "dest is 7", "0 to 1", "MPI_ERR_RANK"]),
    ("before_init", ["MPI_Barrier", "before MPI_Init"]),
    ("after_finalize", ["MPI_Barrier", "after MPI_Finalize"]),
    ("different_collectives", ["called MPI_Barrier", "called MPI_Allreduce", "MPI_ERR_NOT_SAME"]),
])
def test_mistake_is_explained(situations, name, words):
    done = mpirun(2, situations, name, status=None)
    assert done.returncode != 0 and done.stdout == ""
    assert all(word in done.stderr for word in words), done.stderr


def test_different_collectives_are_named_among_many_ranks(situations):
    done = mpirun(17, situations, "different_collectives", status=None)
    assert done.returncode != 0 and "MPI_ERR_NOT_SAME" in done.stderr


def test_a_sleeping_rank_interrupts_no_other_core(situations):
    done = mpirun(2, program("strace"), "-f", "-e", "trace=membarrier,epoll_wait", situations, "late_rank")
    assert "epoll_wait(" in done.stderr and "EXPEDITED, 0" not in done.stderr


def test_unknown_transport_is_refused(situations):
    done = mpirun(2, situations, "late_rank", env={"HAWSER_TRANSPORTS": "pigeon"}, status=None)
    assert done.returncode != 0 and "'pigeon'" in done.stderr


def test_peer_that_nothing_reaches_gives_one_notice(situations):
    done = mpirun(3, situations, "late_rank", env={"HAWSER_TRANSPORTS": "self"}, status=None)
    assert done.returncode != 0
    assert done.stderr.count("no transport reaches another rank") == 1


def test_waitall_reports_a_lost_peer_without_waiting_for_the_rest(situations):
    assert mpirun(2, situations, "unreachable_peer", env={"HAWSER_TRANSPORTS": "self"}).stdout == "ok\n"


def test_ranks_let_their_agents_other_children_read_them(situations):
    """Yama allows cross-memory attach only to the descendants of the process that is named."""
    done = mpirun(2, "sh", "-c", 'echo $PPID; exec "$@"', "sh", program("strace"), "-e", "trace=prctl",
                  situations,
                  "late_rank")
    assert done.stderr.count(f"prctl(PR_SET_PTRACER, {done.stdout.split()[0]})") == 2
