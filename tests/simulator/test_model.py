"""Holds the modelled time of every collective to twice its lower bound, as docs/scale.md describes."""
import pytest

from support import BUILD, GIB, run

SIMULATE = BUILD / "tests/simulate"
KIB, MIB = 1 << 10, 1 << 20
SMALL = 8
LARGE = {"barrier": SMALL} \
    | dict.fromkeys(["gather", "scatter", "allgather", "alltoall", "reduce_scatter"], 256 * KIB) \
    | dict.fromkeys(["bcast", "reduce", "allreduce", "scan", "exscan"], 64 * MIB)

# What misses the target, and must get no worse. The page says why.
MISSES = {(name, ranks, 64 * MIB): most for name in ["scan", "exscan"]
          for ranks, most in [(1000, 2.6), (4096, 2.7)]}


def timed(how, *arguments):
    """The time, and its lower bound. Scratch memory is never touched, but counts towards the cap."""
    time, bound = map(float, run(SIMULATE, how, *arguments, memory=8 * GIB, timeout=600).stdout.split())
    return time, bound


def slow(*counts):
    return [pytest.param(count, marks=pytest.mark.slow) for count in counts]


@pytest.mark.parametrize("ranks", [2, 3, 4, 7, 17, 100, 256, *slow(1000, 4096)])
@pytest.mark.parametrize("collective", LARGE)
def test_within_twice_the_lower_bound(collective, ranks):
    for size in {SMALL, LARGE[collective]}:
        time, bound = timed("--model", collective, ranks, size)
        assert bound <= time <= MISSES.get((collective, ranks, size), 2) * bound, f"{size} bytes"


@pytest.mark.parametrize("collective, algorithm, messages", [
    ("bcast", "binomial", 4), ("gather", "linear", 15), ("allgather", "ring", 15),
    ("alltoall", "pairwise", 15), ("allreduce", "recursive_doubling", 4)])
def test_the_model_gives_the_textbook_times(collective, algorithm, messages):
    """Among 16 ranks. A message of 125,000 bytes takes 2 + 10 µs."""
    assert timed("--model", collective, 16, 125_000, f"{collective}:{algorithm}")[0] == messages * 12


@pytest.mark.parametrize("collective, size", [("barrier", SMALL), ("allreduce", SMALL), ("bcast", 64 * KIB),
                                              ("allreduce", 4 * MIB), ("allgather", 512 * KIB),
                                              ("alltoall", 512 * KIB)])
def test_whole_engines_take_about_the_modelled_time(collective, size):
    engines, model = (timed(how, collective, 7, size)[0] for how in ["--engines", "--model"])
    assert engines == pytest.approx(model, rel=0.25)


def test_whole_engines_run_a_pipeline_no_slower_than_modelled():
    """They overlap the latencies of a round's messages, which the model does not."""
    model, bound = timed("--model", "bcast", 7, 4 * MIB)
    assert bound <= timed("--engines", "bcast", 7, 4 * MIB)[0] <= model


@pytest.mark.parametrize("words", [["--model"], ["--model", "magic", 4, 8], ["--engines", "scan", 4, 8],
                                   ["--model", "bcast", 1, 8], ["--model", "bcast", 4, "x"]])
def test_bad_arguments_are_refused(words):
    assert "usage: simulate" in run(SIMULATE, *words, status=2).stderr
