"""A crash prints one backtrace, however many ranks crash."""
import signal

import pytest

import support
from cluster import cluster
from watching import at

FAULT = f"    touch_nothing at {at('fault')}\n    crash at {at('caller')}\n    main at "


@pytest.mark.parametrize("how, number, parts", [
    ("fault", signal.SIGSEGV, ["  Backtrace:\n" + FAULT]),
    ("abort", signal.SIGABRT, [f"    crash at {at('abort')}\n"]),
    ("overflow", signal.SIGSEGV, ["    descend at ", " (again and again)"]),
    ("buffer", signal.SIGSEGV, ["  Backtrace, during MPI_Send:\n", f"    crash at {at('buffer')}\n"])])
def test_one_backtrace_follows_the_line_that_names_the_rank(scenes, how, number, parts):
    said = support.mpirun(5, scenes, "crash", how, status=128 + number).stderr
    assert said.startswith("hawser: rank ") and said.count("hawser: ") == said.count("Backtrace") == 1, said
    for part in parts:
        assert part in said


def test_a_crash_on_another_host_and_under_a_script(scenes):
    with cluster() as net:
        said = net.mpirun("--host", "h0,h1", "sh", "-c", f'"{scenes}" crash; exit $?', status=139).stderr
    assert "hawser: rank 1 on h1 " in said and FAULT in said


def test_the_programs_own_handler_stays(scenes):
    done = support.mpirun(2, scenes, "crash", "handled", status=signal.SIGSEGV)
    assert done.stdout == "handled\n" and "Backtrace" not in done.stderr


def test_a_forked_childs_crash_is_not_the_ranks(scenes):
    assert "Backtrace" not in support.mpirun(2, scenes, "crash", "child", status=3).stderr
