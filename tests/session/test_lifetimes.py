"""Sessions and the world model in every order, and in different orders on different ranks."""
from pathlib import Path

import pytest

from support import compiled, mpirun, run

TRANSPORTS = {"shm": {}, "tcp": {"HAWSER_TRANSPORTS": "tcp", "HAWSER_INTERFACES": "lo"}}


@pytest.fixture(scope="module")
def lifetimes(tmp_path_factory):
    return compiled(Path(__file__).parent / "lifetimes.c", tmp_path_factory.mktemp("lifetimes"))


def play(lifetimes, first, others, **options):
    return mpirun(1, lifetimes, first, ":", "-n", "2", lifetimes, others, **options)


def output_of(steps):
    return ["3"] * (steps.count("w") + steps.count("W")) + ["1"] * steps.count("s")


@pytest.mark.parametrize("transport", TRANSPORTS)
@pytest.mark.parametrize("first, others", [
    *((steps, steps) for steps in ["(w)", "(w)<w)(w)", "(<w)w)", "(w)[W]", "(w[W)W]", "[(wW]w)", "[W](w)(w)",
                                   "e(w", "(we", "(w)f", "[(w)]"]),
    ("(s)(s)(s)(w)", "(w)"),
    ("(w)(s)", "(w)"),
    ("[(W]w)", "[W](w)"),
    ("[(s)W](w)", "[W](w)"),
    ("[(W]s)", "[W]"),
])
def test_job_finishes_silently(lifetimes, first, others, transport):
    done = play(lifetimes, first, others, env=TRANSPORTS[transport])
    assert sorted(done.stdout.split()) == sorted(output_of(first) + 2 * output_of(others))
    assert done.stderr == ""


def test_sessions_need_no_mpirun(lifetimes):
    assert run(lifetimes, "(w)[W](s)").stdout == "1\n1\n1\n"


def test_initial_handler_serves_at_every_stage(lifetimes):
    assert mpirun(2, "-initial-errhandler", "mpi_errors_return", lifetimes, "!(!)[!]!").stderr == ""
    done = mpirun(1, "-initial-errhandler", "ignore", lifetimes, "[]", status=1)
    assert "initial_errhandler is 'ignore'" in done.stderr


def test_session_takes_the_launchers_memory_kinds(lifetimes):
    done = mpirun(1, "-memory-alloc-kinds=cuda,mpi:alloc_mem", lifetimes, "(k)")
    assert done.stdout == "mpi:alloc_mem,mpi,system\n"


@pytest.mark.parametrize("first, others, words", [
    ("(W)", "()", "before MPI_Init"),
    ("[(]W)", "[]", "after MPI_Finalize"),
    ("F", "", "MPI_File_close"),
    ("(])", "()", "before MPI_Init"),
    ("(w", "(w)", "rank 0 exited without calling MPI_Finalize"),
    ("(w)x", "(w)(w)", "rank 0 exited with status 3"),
])
def test_mistake_ends_the_job(lifetimes, first, others, words):
    done = play(lifetimes, first, others, status=None)
    assert done.returncode != 0 and words in done.stderr, done.stderr


@pytest.mark.parametrize("transport", TRANSPORTS)
@pytest.mark.parametrize("first, others", [("(s)", ""), ("[W](s)", "[W]")])
def test_session_needs_no_other_rank(lifetimes, first, others, transport):
    done = play(lifetimes, first, others, env=TRANSPORTS[transport])
    assert sorted(done.stdout.split()) == sorted(output_of(first) + 2 * output_of(others))
    assert done.stderr == ""


@pytest.mark.parametrize("transport", TRANSPORTS)
def test_session_starts_while_another_rank_waits_for_that(lifetimes, tmp_path, transport):
    late = 'until [ -s first ]; do sleep 0.02; done; exec "$0" "(w)"'
    done = mpirun(1, "sh", "-c", 'exec stdbuf -oL "$0" "(sw)" >first', lifetimes, ":", "-n", 2, "sh", "-c",
                  late,
                  lifetimes, env=TRANSPORTS[transport], cwd=tmp_path)
    assert (done.stdout, done.stderr, (tmp_path / "first").read_text()) == ("3\n3\n", "", "1\n3\n")
