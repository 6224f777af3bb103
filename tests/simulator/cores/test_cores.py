"""Holds the collectives of a large host to their modelled times, as docs/scale.md describes."""
import pytest

from support import BUILD, GIB, run

pytestmark = pytest.mark.slow
BETWEEN_PACKAGES = 480
MIB = 1 << 20


@pytest.fixture(scope="module")
def modelled():
    run("cmake", "--build", BUILD, "--target", "simulate_cores", timeout=1200, memory=8 * GIB)

    def nanoseconds_and_bytes(*words):
        done = run(BUILD / "tests/simulate_cores", *words, timeout=900, memory=8 * GIB)
        return [int(number) for number in done.stdout.split()]
    return nanoseconds_and_bytes


@pytest.mark.parametrize("cores", [128, 256])
@pytest.mark.parametrize("collective", ["barrier", "bcast", "allreduce"])
def test_short_calls_are_near_their_bound_and_far_ahead_of_messages(modelled, collective, cores):
    late, together, messages = (modelled(collective, cores, 8, *how)[0] for how in [
        ("slots", "one-late"), ("slots", "together"), ("messages", "together")])
    assert 2 * BETWEEN_PACKAGES <= late <= 1.5 * 2 * BETWEEN_PACKAGES
    assert BETWEEN_PACKAGES <= together <= 2.2 * BETWEEN_PACKAGES
    assert messages >= 3 * together


def test_a_long_broadcast_crosses_between_packages_once(modelled):
    assert MIB <= modelled("bcast", 128, MIB, "slots", "together")[1] < 1.02 * MIB
