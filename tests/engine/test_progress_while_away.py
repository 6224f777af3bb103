"""A large nonblocking operation finishes at its peer while this rank is outside MPI."""
from pathlib import Path

import pytest

from support import compiled, mpirun

WAYS = {"shm": {}, "shm_in_pieces": {"HAWSER_CROSS_MEMORY": "0"},
        "tcp": {"HAWSER_TRANSPORTS": "tcp", "HAWSER_INTERFACES": "lo"}}


@pytest.fixture(scope="module")
def away(tmp_path_factory):
    return compiled(Path(__file__).with_name("away.c"), tmp_path_factory.mktemp("away"))


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("what", ["send", "receive", "allreduce", "idle"])
def test_peer_finishes_while_this_rank_is_away(away, what, way, tmp_path):
    assert mpirun(2, away, what, tmp_path, env=WAYS[way]).stdout == "right\n" * 2


def test_small_and_blocking_calls_start_no_thread(away, tmp_path):
    assert mpirun(2, away, "nothing", tmp_path).stdout == "right\n" * 2
