"""With HAWSER_REPRODUCIBLE=1, a reduction's bits depend on the communicator's size alone."""
from pathlib import Path

import pytest
from cluster import cluster

from support import compiled, mpirun

RANKS = 6
ON = {"HAWSER_REPRODUCIBLE": "1"}
OTHER_ALGORITHMS = "reduce:halving_gather,allreduce:halving_doubling,reduce_scatter:recursive_halving"
SPLIT_ALGORITHMS = "reduce:two_trees,allreduce:two_halvings,reduce_scatter:two_halvings"


@pytest.fixture(scope="module")
def same_bits(tmp_path_factory):
    return compiled(Path(__file__).with_name("same_bits.c"), tmp_path_factory.mktemp("same_bits"), "-lm")


@pytest.fixture(scope="module")
def on_one_host(same_bits):
    digest = mpirun(RANKS, same_bits, env=ON).stdout
    assert digest.endswith("order matters\n")
    return digest


@pytest.mark.parametrize("settings", [{"HAWSER_TRANSPORTS": "tcp", "HAWSER_INTERFACES": "lo"},
                                      {"HAWSER_COLLECTIVES": OTHER_ALGORITHMS},
                                      {"HAWSER_COLLECTIVES": SPLIT_ALGORITHMS}])
def test_bits_do_not_depend_on_transport_or_algorithm(same_bits, on_one_host, settings):
    assert mpirun(RANKS, same_bits, env=ON | settings).stdout == on_one_host


def test_bits_do_not_depend_on_placement(same_bits, on_one_host):
    with cluster(hosts=3, rails=1) as net:
        for hosts in (["h0:1,h1:3,h2:2"], ["h0:3,h1:3", "--map-by", "node"]):
            assert net.mpirun("-n", RANKS, "--host", *hosts, same_bits, env=ON).stdout == on_one_host
