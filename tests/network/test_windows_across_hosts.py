"""One-sided operations when some origins share the target's memory and others send frames."""
from pathlib import Path

import pytest
from cluster import cluster
from test_failover import await_use, flowing

from support import BUILD, compiled, mpirun

HERE = Path(__file__).parent


def test_accumulates_count_once_while_rails_are_cut(tmp_path):
    accumulating = compiled(HERE / "accumulating.c", tmp_path)
    with cluster() as net, flowing(net, accumulating, hosts="h0,h1,h1") as flow:
        for rail in (0, 1, 0, 1):
            await_use(net, flow, rail)
            net.rail("reset", "h1", rail)
            flow.moves()
        await_use(net, flow, 1)
        net.rail("down", "h0", 0)
        flow.moves()
    assert flow.counter("failovers") >= 1
    assert flow.counter("window_accesses_direct") > 0 and flow.counter("window_accesses_sent") > 0


@pytest.mark.parametrize("part", ["model_of_an_allocated", "model_of_a_created"])
def test_model_holds_on_two_hosts(part):
    with cluster() as net:
        done = net.mpirun("--host", "h0,h1,h0,h1,h1", BUILD / "tests/mpi_rma", part)
    assert done.stdout.startswith("ok ")


def test_lock_all_connects_only_to_the_targets_that_are_used(tmp_path):
    done = mpirun(25, compiled(HERE / "lock_all.c", tmp_path),
                  env={"HAWSER_TRANSPORTS": "tcp", "HAWSER_INTERFACES": "lo"})
    assert int(done.stdout) <= 1
