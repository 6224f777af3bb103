"""Which way one-sided operations travel. Their results are checked by the suite in mpi/rma."""
import re

import pytest

from support import BUILD, mpirun
from test_suites import OVER_TCP

SUITE = BUILD / "tests/mpi_rma"


def operations_sent(*command, env, ranks=3):
    done = mpirun(ranks, *command, env=env | {"HAWSER_STATS": "1"})
    assert done.stdout.startswith("ok ")
    return int(re.search(r"(?m)^window_accesses_sent (\d+)$", done.stderr)[1])


@pytest.mark.parametrize("flavour, env",
                         [("an_allocated", {"HAWSER_CROSS_MEMORY": "0"}), ("a_shared", OVER_TCP)])
def test_shared_memory_needs_no_frames(flavour, env):
    assert operations_sent(SUITE, f"model_of_{flavour}", env=env) == 0


@pytest.mark.parametrize("shared_heap", ["0", "1"])
def test_window_over_alloc_mem_needs_no_frames_with_the_shared_heap(shared_heap):
    sent = operations_sent(SUITE, "model_of_a_heap", env={"HAWSER_SHARED_HEAP": shared_heap}, ranks=2)
    assert (sent == 0) == (shared_heap == "1")


def test_allocated_window_uses_frames_where_the_shared_file_cannot_grow():
    def limited(kibibytes):
        return ["bash", "-c", f'ulimit -f {kibibytes}; exec "$@"', "bash", SUITE, "model_of_an_allocated"]

    refused = mpirun(3, *limited(1), status=1)
    enough_for_messages = re.search(r"at least (\d+) KiB", refused.stderr)[1]
    assert operations_sent(*limited(enough_for_messages), env={}) > 0
