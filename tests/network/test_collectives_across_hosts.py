"""Collectives across hosts are right for any placement, and send little between the hosts."""
import re
from pathlib import Path

import pytest
from cluster import cluster

from support import BUILD, compiled

SUITE = BUILD / "tests/mpi_coll"
ROUND_ROBIN = ["-n", 6, "--host", "h0:3,h1:3", "--map-by", "node"]
PLACEMENTS = {
    "blocks": ["-n", 6, "--host", "h0:2,h1:2,h2:2"],
    "uneven": ["-n", 7, "--host", "h0:1,h1:4,h2:2"],
    "round_robin": ["-n", 5, "--host", "h0:2,h1:2,h2:1", "--map-by", "node"],
    "one_each": ["-n", 3, "--host", "h0,h1,h2"],
}
# With this placement, bruck happens to cross between the hosts no more than it must.
ONE_LEVEL = "barrier:dissemination,bcast:binomial,allgather:ring,reduce:binomial,allreduce:recursive_doubling"
REPEATS, BLOCK = 200, 256 * 8  # As in one_collective.c.


@pytest.fixture(scope="module")
def net():
    with cluster(hosts=3, rails=1) as hosts:
        yield hosts


@pytest.fixture(scope="module")
def between_hosts(net, tmp_path_factory):
    """The bytes that one call sends over TCP, with its share of start-up and finalize."""
    program = compiled(Path(__file__).with_name("one_collective.c"), tmp_path_factory.mktemp("one"))

    def measure(name, form, **settings):
        environment = {f"HAWSER_{key.upper()}": value for key, value in (settings | {"stats": "1"}).items()}
        done = net.mpirun(*ROUND_ROBIN, program, name, form, env=environment)
        return int(re.search(r"^bytes_sent_tcp (\d+)$", done.stderr, re.MULTILINE)[1]) / REPEATS
    return measure


@pytest.mark.parametrize("placement", PLACEMENTS)
def test_results_match_the_model(net, placement):
    done = net.mpirun(*PLACEMENTS[placement], SUITE)
    assert "ok allreduce_matches_model" in done.stdout and "ok reduce_gives_the_same_bits" in done.stdout
    assert "ok long_vectors" in done.stdout


@pytest.mark.parametrize("form", ["blocking", "nonblocking", "persistent"])
def test_hosts_with_unequal_numbers_of_ranks_use_shared_slots_within_each(net, form):
    """Six ranks share a host. Each makes at least 16 calls that go by level after the slots are set up."""
    name = f"slots_serve_{form}_calls"
    done = net.mpirun(*PLACEMENTS["uneven"], SUITE, name, env={"HAWSER_STATS": "1"})
    assert f"ok {name}" in done.stdout
    assert int(re.search(r"^collectives_direct (\d+)$", done.stderr, re.MULTILINE)[1]) >= 6 * 16


@pytest.mark.parametrize("part",
                         ["slots_", "same_bits", pytest.param("matches_model", marks=pytest.mark.slow)])
def test_a_host_with_many_ranks_works_beside_hosts_with_few(net, part):
    """With seven ranks to a host on average, a long allreduce has several leaders on each."""
    done = net.mpirun("-n", 21, "--host", "h0:3,h1:17,h2:1", SUITE, part, timeout=600)
    assert done.stdout.startswith("ok ")


@pytest.mark.parametrize("placement", ["uneven", "round_robin"])
def test_reproducible_reductions_keep_the_tree_of_one_host(net, placement):
    done = net.mpirun(*PLACEMENTS[placement], SUITE, "same_bits", env={"HAWSER_REPRODUCIBLE": "1"})
    assert "ok reduce_gives_the_same_bits" in done.stdout


@pytest.mark.parametrize("name, blocks", [("bcast", 1), ("reduce", 1), ("allreduce", 2), ("allgather", 6)])
def test_data_crosses_between_hosts_once(between_hosts, name, blocks):
    for form in ["blocking", "nonblocking", "persistent"]:
        assert blocks * BLOCK <= between_hosts(name, form) < 1.2 * blocks * BLOCK
    assert between_hosts(name, "blocking", collectives=ONE_LEVEL) >= 2 * blocks * BLOCK


def test_a_barrier_crosses_between_hosts_less(between_hosts):
    one_level = between_hosts("barrier", "blocking", collectives=ONE_LEVEL)
    for form in ["blocking", "nonblocking", "persistent"]:
        assert between_hosts("barrier", form) < one_level / 2
