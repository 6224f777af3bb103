"""Many ranks on one host finish, and none of them pays for the peers that it does not talk to."""
import functools

import pytest

from support import BUILD, SANITIZED, mpirun

FEW, MANY = 32, 256


@functools.cache
def figures(ranks):
    """The program ends the job if its allreduce or alltoall is wrong."""
    lines = mpirun(ranks, BUILD / "bench/scale", timeout=600).stdout.splitlines()
    return {name: float(value) for name, value in map(str.split, lines)}


def test_256_ranks_finish_with_no_more_descriptors_than_a_few():
    assert 3 < figures(MANY)["descriptors"] <= figures(FEW)["descriptors"]


@pytest.mark.skipif(SANITIZED, reason="a sanitizer takes memory of its own")
@pytest.mark.parametrize("ranks", [FEW, MANY])
def test_a_rank_with_few_peers_uses_under_4_mebibytes(ranks):
    assert 0 < figures(ranks)["kib_at_start"] < figures(ranks)["kib_with_few_peers"] < 4096


def test_an_idle_poll_does_not_visit_every_peer():
    """Each peer's ring is on pages of its own, and a rank watches 16 of them."""
    assert 0 < figures(MANY)["poll_shared_pages"] <= 2 * 16
