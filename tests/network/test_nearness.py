"""Ranks use their place: a topology keeps its edges within hosts, and messages take the nearest adapter."""
import json
import re
from pathlib import Path

import pytest
from cluster import cluster

from support import compiled, missing

BLOCK = 4 * 65536  # As in halo_on_grid.c. All other traffic together is less than one.
TAKING_TURNS = ["-n", 32, "--host", "h0:8,h1:8,h2:8,h3:8", "--map-by", "node"]


@pytest.fixture(scope="module")
def blocks_between_hosts(tmp_path_factory):
    program = compiled(Path(__file__).with_name("halo_on_grid.c"), tmp_path_factory.mktemp("halo"))
    with cluster(hosts=4, rails=1) as net:
        def count(placement, *words, **variables):
            done = net.mpirun(*placement, program, *words, env={"HAWSER_STATS": "1"} | variables)
            return int(re.search(r"^bytes_sent_tcp (\d+)$", done.stderr, re.MULTILINE)[1]) // BLOCK
        yield count


@pytest.mark.parametrize("way", ["cart", "graph", "edges", "adjacent"])
def test_a_grid_is_cut_into_boxes(blocks_between_hosts, way):
    """Of 4 by 4 by 2 nodes. The given order cuts 40 edges, and four cubes cut 16."""
    assert blocks_between_hosts(TAKING_TURNS, way, 1) == 2 * 16


def test_ranks_keep_their_order_unless_the_program_and_the_user_allow_another(blocks_between_hosts):
    assert blocks_between_hosts(TAKING_TURNS, "cart", 0) == 2 * 40
    assert blocks_between_hosts(TAKING_TURNS, "adjacent", 1, HAWSER_REORDER="0") == 2 * 40


@pytest.mark.parametrize("way", ["cart", "adjacent"])
def test_hosts_may_have_unequal_numbers_of_ranks(blocks_between_hosts, way):
    uneven = ["-n", 27, "--host", "h0:9,h1:2,h2:11,h3:5", "--map-by", "node"]
    assert blocks_between_hosts(uneven, way, 1) < blocks_between_hosts(uneven, way, 0)


@pytest.mark.parametrize("near", [0, 1])
def test_small_messages_take_the_rail_in_the_ranks_own_numa_domain(near, tmp_path):
    if not Path("/sys/devices/system/cpu/cpu0/node0").exists():
        missing("this kernel does not put its first CPU in NUMA domain 0")
    program = compiled(Path(__file__).with_name("one_collective.c"), tmp_path)
    describe = f"""
        mount -t tmpfs none /sys/class/net && cd /sys/class/net && mkdir -p rail0/device rail1/device &&
        echo {near} >rail0/device/numa_node && echo {1 - near} >rail1/device/numa_node &&
        mount -t tmpfs none /sys/devices/system/node && cd /sys/devices/system/node && mkdir node0 node1 &&
        echo 10 32 >node0/distance"""
    with cluster(hosts=2, rails=2) as net:
        for host in net.hosts:
            net.on(host, "sh", "-c", describe)
        net.mpirun("--host", "h0,h1", "taskset", "-c", 0, program, "allreduce", "blocking", "4000")
        sent = [json.loads(net.run("ip", "-s", "-j", "link", "show",
                                   f"rail{rail}").stdout)[0]["stats64"]["tx"]
                for rail in range(2)]
    assert sent[near]["bytes"] > sent[1 - near]["bytes"]
