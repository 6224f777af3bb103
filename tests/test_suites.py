"""Runs the unit tests, and every suite of tests/mpi at several rank counts and settings."""
import re

import pytest

from support import BUILD, GIB, ROOT, mpirun, run

UNITS = sorted({path.parent.name for path in (ROOT / "tests/unit").glob("*/*_test.cpp")})
SUITES = sorted({path.parent.name for path in (ROOT / "tests/mpi").glob("*/*.c")})
SLOW_SUITES = sorted({path.parent.name for path in (ROOT / "tests/mpi").glob("*/*.c")
                      if "SLOW_TEST(" in path.read_text()})

# Each takes paths that the defaults seldom do.
SETTINGS = {
    "all_rendezvous": {"HAWSER_EAGER_LIMIT": "0"},
    "no_cross_memory": {"HAWSER_CROSS_MEMORY": "0"},
    "always_asleep": {"HAWSER_SPIN_MICROSECONDS": "0"},
}
OVER_TCP = {"HAWSER_TRANSPORTS": "tcp", "HAWSER_INTERFACES": "lo"}
OVER_OFI = {"HAWSER_TRANSPORTS": "ofi", "HAWSER_OFI_PROVIDER": "tcp", "HAWSER_INTERFACES": "lo"}


def check(done, ranks):
    lines = done.stdout.splitlines()
    # One test asks for more memory than there is, and AddressSanitizer remarks on refusing it.
    assert re.sub(r"==\d+==WARNING: AddressSanitizer failed to allocate \w+ bytes\n", "", done.stderr) == ""
    assert any(line.startswith("ok ") for line in lines)
    assert ranks < 5 or not any(line.startswith("skipped") for line in lines)


@pytest.mark.parametrize("layer", UNITS)
def test_unit(layer):
    but_for_the_guests = "--gtest_filter=-Rdma/*"
    assert "[  PASSED  ]" in run(BUILD / f"tests/unit_{layer}", but_for_the_guests, timeout=300).stdout


@pytest.mark.parametrize("ranks", [1, 2, 3, 4, 5, 7])
@pytest.mark.parametrize("suite", SUITES)
def test_suite(suite, ranks):
    check(mpirun(ranks, BUILD / f"tests/mpi_{suite}", timeout=300), ranks)


@pytest.mark.parametrize("ranks", [2, 3])
@pytest.mark.parametrize("settings", SETTINGS)
@pytest.mark.parametrize("suite", ["p2p", "coll", "rma"])
def test_suite_with_settings(suite, settings, ranks):
    check(mpirun(ranks, BUILD / f"tests/mpi_{suite}", env=SETTINGS[settings], timeout=300), ranks)


@pytest.mark.parametrize("ranks", [2, pytest.param(3, marks=pytest.mark.slow), 5])
@pytest.mark.parametrize("suite", SUITES)
def test_suite_over_tcp(suite, ranks):
    check(mpirun(ranks, BUILD / f"tests/mpi_{suite}", env=OVER_TCP, timeout=300), ranks)


@pytest.mark.parametrize("suite", [
    pytest.param(suite, marks=[] if suite in ("p2p", "coll") else pytest.mark.slow) for suite in SUITES])
def test_suite_over_ofi(suite):
    check(mpirun(3, BUILD / f"tests/mpi_{suite}", env=OVER_OFI, timeout=300), 3)


@pytest.mark.parametrize("suite", SUITES)
def test_suite_at_thread_multiple(suite):
    check(mpirun(3, BUILD / f"tests/mpi_{suite}", "--threads", timeout=300), 3)


def test_threads_that_sleep_at_once_are_woken():
    check(mpirun(2, BUILD / "tests/mpi_threads", env=SETTINGS["always_asleep"], timeout=300), 2)


@pytest.mark.slow
@pytest.mark.parametrize("suite", SLOW_SUITES)
def test_slow_part_of_suite(suite):
    done = mpirun(2, BUILD / f"tests/mpi_{suite}", "--slow", memory=10 * GIB, timeout=900)
    check(done, 2)
    assert "skipped" not in done.stdout
