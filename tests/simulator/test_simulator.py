"""Runs the simulator: its seeds, its directed cases, and copies of it with a bug planted."""
import math
import re

import pytest

from support import BUILD, ROOT, run

SIMULATE = BUILD / "tests/simulate"

CASES = re.findall(r"^ +CASE\((\w+)\)", (ROOT / "tests/simulator/cases.cpp").read_text(), re.MULTILINE)

EVENTS = ["lost_completion", "reset", "one_way_black_hole", "two_way_black_hole", "module_failure",
          "all_modules_down", "all_rails_silent", "stop", "shortage", "second_failure", "failovers",
          "sends_eager", "sends_rendezvous", "sends_starved", "messages_unexpected", "collectives_scheduled"]


def summary(*arguments, **options):
    return dict(line.split() for line in run(SIMULATE, *arguments, **options).stdout.splitlines())


@pytest.mark.parametrize("first, count", [(0, 500), pytest.param(500, 10_000, marks=pytest.mark.slow)])
def test_seeds_pass_and_reach_every_kind_of_fault(first, count):
    totals = summary("--seeds", f"{first}:{first + count}", timeout=900)
    assert int(totals["seeds_passed"]) == count
    assert [event for event in EVENTS if int(totals.get(event, 0)) < count / 10] == []


def test_many_ranks():
    assert summary("--seeds", "0:5", "--ranks", 64)["seeds_passed"] == "5"


@pytest.mark.parametrize("per_host", [1, 100])
def test_start_up_grows_no_faster_than_the_logarithm_of_the_job(per_host):
    small, large = (summary("--start-up", ranks, per_host) for ranks in (1000, 100_000))
    assert int(small["cards"]) >= 6 and int(small["heap_bytes"]) > 0
    for figure in ("welcome_bytes", "cards", "connections", "heap_bytes"):
        assert int(large[figure]) <= int(small[figure]) * math.log(100_000) / math.log(1000), figure


def test_a_seed_replays_exactly():
    # The second run has other addresses, and other rubbish in fresh memory.
    first = summary("--seeds", "0:50")
    assert first == summary("--seeds", "0:50", env={"MALLOC_PERTURB_": "90"})
    assert first["trace_hash"] != summary("--seeds", "50:100")["trace_hash"]


def test_tracing_changes_nothing():
    traced = run(SIMULATE, "--seeds", 7, "--trace").stdout
    assert "finishes receive" in traced
    assert f"trace_hash {summary('--seeds', 7)['trace_hash']}" in traced


def test_every_case_is_run():
    assert CASES == run(SIMULATE, "--list").stdout.split()


@pytest.mark.parametrize("case", CASES)
def test_case(case):
    run(SIMULATE, "--case", case)


@pytest.mark.parametrize("words", [[], ["--seeds"], ["--seeds", "5:5"], ["--seeds", "x"], ["--case", "x"],
                                   ["--seeds", "1", "--ranks", "1"], ["--sedes", "1"]])
def test_bad_arguments_are_refused(words):
    assert "usage: simulate" in run(SIMULATE, *words, status=2).stderr


def slow(*values, id):
    return pytest.param(*values, id=id, marks=pytest.mark.slow)


@pytest.mark.parametrize("source, right, wrong", [
    slow("route/link/sequencer.cpp",
         "frames = frames.subspan(std::min<std::uint64_t>(bytes_received_ - start, frames.size()));",
         "bytes_received_ = start;", id="replayed frames are delivered again"),
    slow("route/link/sequencer.cpp", "log_.rewind();", "", id="nothing is replayed"),
    slow("route/link/striper.cpp", "if (has_arrived(serial)) return true;", "",
         id="replayed bulk counts twice"),
    slow("route/link/striper.cpp", "if (target) state.flow.placing_ = serial;", "(void)state;",
         id="an abandoned rail may still write"),
])
def test_a_planted_bug_is_caught(source, right, wrong):
    text = (ROOT / "src" / source).read_text()
    assert text.count(right) == 1, f"{source} has changed: plant this bug in the line that now does the work"
    rest = set((ROOT / "src" / source.split("/")[0]).rglob("*.cpp")) - {ROOT / "src" / source}
    layer = "".join(f'#include "{file}"\n' for file in sorted(rest)) + text.replace(right, wrong)
    (BUILD / "tests/simulator/mutant.cpp").write_text(layer)
    run("cmake", "--build", BUILD, "--target", "simulate_mutant", timeout=900)

    caught = run(BUILD / "tests/simulate_mutant", "--seeds", "0:2000", status=None)
    advice = re.search(r"(?m)^seed (\d+) failed\. To replay it: (.+) (--seeds \1 --trace)$", caught.stderr)
    assert caught.returncode != 0 and advice, caught.stdout + caught.stderr
    assert run(advice[2], *advice[3].split(), status=caught.returncode).stderr == caught.stderr
    run(SIMULATE, "--seeds", advice[1])
