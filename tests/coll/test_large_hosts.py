"""Collectives are right on hosts with many ranks, whose topology hwloc's variable describes."""
import re

import pytest

from support import BUILD, mpirun

SUITE = BUILD / "tests/mpi_coll"
SERVER = "package:2 numa:4 l3:4 core:8 pu:1"
ODD_SERVER = "package:2 numa:2 l3:3 core:3 pu:2"
TAKING_TURNS = ["--map-by", "package", "--rank-by", "span", "--bind-to", "core"]


def passed(ranks, topology, *words):
    done = mpirun(ranks, *words, env={"HWLOC_SYNTHETIC": topology, "HAWSER_STATS": "1"}, timeout=1200)
    assert done.stdout.startswith("ok ") and "skipped" not in done.stdout
    return {name: int(value) for name, value in re.findall(r"^(\w+) (\d+)$", done.stderr, re.MULTILINE)}


@pytest.mark.parametrize("ranks, topology, options", [
    (6, ODD_SERVER, []), (16, SERVER, []),
    pytest.param(35, ODD_SERVER, TAKING_TURNS, marks=pytest.mark.slow)])
def test_the_whole_suite(ranks, topology, options):
    assert passed(ranks, topology, *options, SUITE)["collectives_direct"] > 300 * ranks


@pytest.mark.parametrize("ranks", [130, pytest.param(256, marks=pytest.mark.slow)])
def test_nearly_all_calls_use_slots_whatever_the_number_of_ranks(ranks):
    counters = passed(ranks, SERVER, SUITE, "slots_serve_any_sizes")
    assert counters["collectives_direct"] >= 40 * ranks > counters["collectives_scheduled"]


@pytest.mark.slow
@pytest.mark.parametrize("part", ["matches_model", "slots_", "same_bits"])
@pytest.mark.parametrize("ranks, topology", [(130, ODD_SERVER), (130, SERVER), (256, SERVER)])
def test_every_collective_in_every_form(ranks, topology, part):
    assert passed(ranks, topology, SUITE, part)["collectives_direct"] > 0
