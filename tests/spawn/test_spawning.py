"""MPI_Comm_spawn on one host. With no ranks, the parent is started without mpirun."""
import os
import signal
from pathlib import Path

import pytest

from support import compiled, mpirun, run

OVER_TCP = {"HAWSER_TRANSPORTS": "tcp", "HAWSER_INTERFACES": "lo"}


@pytest.fixture(scope="module")
def spawning(tmp_path_factory):
    return compiled(Path(__file__).with_name("spawning.c"), tmp_path_factory.mktemp("spawn"), "-pthread")


def start(ranks, *command, **options):
    return mpirun(ranks, *command, **options) if ranks else run(*command, **options)


@pytest.mark.parametrize("env", [{}, OVER_TCP | {"THREADS": "1"}], ids=["plain", "tcp_and_threads"])
@pytest.mark.parametrize("scene, ranks", [
    ("talk", 0), ("talk", 1), ("talk", 3), ("multiple", 0), ("multiple", 2), ("generations", 0),
    ("generations", 3), ("cousins", 2), ("window", 3), ("last_words", 1), ("let_go", 1), ("refusals", 0),
    ("refusals", 3), ("succession", 1),
])
def test_scene(spawning, scene, ranks, env):
    done = start(ranks, spawning, scene, env=env)
    assert (done.stdout, done.stderr) == ("ok\n", "")


def test_child_whose_output_cannot_be_stored_is_an_error_of_the_spawn(spawning, tmp_path):
    (tmp_path / "1").mkdir()
    done = mpirun(1, "-outfile-pattern", "%r", spawning, "talk", cwd=tmp_path, status=None)
    assert done.returncode != 0 and "MPI_Comm_spawn" in done.stderr and "output to '1'" in done.stderr


def test_parents_and_children_share_a_file(spawning, tmp_path):
    assert mpirun(3, spawning, "file", tmp_path / "ranks").stdout == "ok\n"


def test_with_fault_tolerance_a_family_outlives_a_child(spawning):
    done = mpirun(2, "--with-ft=ulfm", spawning, "survivors")
    assert done.stdout == "ok\n" and "rank 1 of the spawned" in done.stderr


@pytest.mark.parametrize("ranks", [0, 2])
def test_threads_spawn_at_once(spawning, ranks):
    assert start(ranks, spawning, "threads", env={"THREADS": "1"}).stdout == "ok\n"


@pytest.mark.parametrize("ranks", [0, 1])
@pytest.mark.parametrize("how, status, words", [("abort", 5, "called MPI_Abort with code 5"),
                                                ("crash", 128 + signal.SIGKILL, "was killed by SIGKILL")])
def test_a_childs_failure_ends_its_parent(spawning, ranks, how, status, words):
    done = start(ranks, spawning, "child_fails", how, status=status)
    assert done.stdout == "last words\n"
    assert done.stderr.startswith(f"hawser: rank 0 of the spawned '{spawning}' {words}")


def test_a_childs_status_is_mpiruns(spawning):
    done = mpirun(1, spawning, "child_fails", "late", status=6)
    assert sorted(done.stdout.splitlines()) == ["last words", "ok"]


@pytest.mark.parametrize("ranks, status", [(0, -signal.SIGKILL), (1, 128 + signal.SIGKILL)])
def test_children_do_not_outlive_a_parent_that_dies(spawning, ranks, status):
    assert start(ranks, spawning, "parent_fails", status=status).stdout == ""


def test_spawning_needs_a_network(spawning):
    done = mpirun(1, spawning, "talk", env={"HAWSER_TRANSPORTS": "shm"}, status=None)
    assert done.returncode != 0 and "setting transports leaves none" in done.stderr


def test_the_universe_is_the_slots(spawning):
    assert mpirun(2, "--host", "localhost:5", spawning, "universe").stdout == "5 ok\n"
    assert mpirun(3, "--host", "localhost:2", spawning, "universe").stdout == "3 ok\n"
    assert mpirun(2, "-usize", 9, spawning, "universe").stdout == "9 ok\n"
    assert run(spawning, "universe", env={"HAWSER_UNIVERSE_SIZE": "4"}).stdout == "4 ok\n"


def test_max_slots_limit_a_spawn(spawning, tmp_path):
    (tmp_path / "hosts").write_text("localhost slots=2 max_slots=3\n")
    command = ["-f", tmp_path / "hosts", spawning, "where", 4]
    assert mpirun(1, *command, "soft", "1:4").stdout.split() == [os.uname().nodename] * 2 + ["ok"]
    assert "room for only 2 more" in mpirun(1, *command, "no", "hint").stdout
