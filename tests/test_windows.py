"""Which way one-sided operations travel. Their results are checked by the suite in mpi/rma."""
import re

import pytest

from support import BUILD, mpirun
from test_suites import OVER_TCP

SUITE = BUILD / "tests/mpi_rma"


def operations_sent(*command, env):
    done = mpirun(3, *command, env=env | {"HAWSER_STATS": "1"})
    assert done.stdout.startswith("ok ")
    return int(re.search(r"(?m)^window_accesses_sent (\d+)$", done.stderr)[1])


@pytest.mark.parametrize("flavour, env",
                         [("an_allocated", {"HAWSER_CROSS_MEMORY": "0"}), ("a_shared", OVER_TCP)])
def test_shared_memory_needs_no_frames(flavour, env):
    assert operations_sent(SUITE, f"model_of_{flavour}", env=env) == 0


def test_allocated_window_uses_frames_where_the_shared_file_cannot_grow():
    def limited(kibibytes):
        return ["bash", "-c", f'ulimit -f {kibibytes}; exec "$@"', "bash", SUITE, "model_of_an_allocated"]

    refused = mpirun(3, *limited(1), status=1)
    enough_for_messages = re.search(r"at least (\d+) KiB", refused.stderr)[1]
    assert operations_sent(*limited(enough_for_messages), env={}) > 0
