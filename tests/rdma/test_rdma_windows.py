"""Puts and gets are RDMA, and windows outlast shortages and a cut link."""
import re

import pytest
from guest import HERE, job
from test_link_faults import interrupted

from support import BUILD, ROOT, compiled

VERBS = {"HAWSER_TRANSPORTS": "verbs"}


@pytest.mark.parametrize("kind", ["allocate", pytest.param("create", marks=pytest.mark.slow)])
def test_put_and_get_complete_while_their_target_is_stopped(guest, tmp_path, kind):
    done = guest.mpirun(compiled(HERE / "stopped_target.c", tmp_path), kind, env=VERBS)
    assert done.stdout == "right\nright\n" and done.counters["window_accesses_sent"] == 0


@pytest.mark.slow
def test_rails_read_and_write(guest):
    done = guest.run(BUILD / "tests/unit_transport", "--gtest_filter=Rdma/Accesses.*")
    assert re.search(r"\[  PASSED  \] 2", done.stdout)


@pytest.mark.slow
@pytest.mark.parametrize("locked_kib", [None, {1: 3072}])
@pytest.mark.parametrize("part", ["model_of_an_allocated", "model_of_a_created"])
def test_model_holds(guest, part, locked_kib):
    done = guest.mpirun(BUILD / "tests/mpi_rma", part, hosts=3, env=VERBS, locked_kib=locked_kib, timeout=400)
    assert done.passed and done.counters["window_accesses_direct"] > 0


@pytest.mark.slow
@pytest.mark.parametrize("fault", ["interface_down", "silent_loss"])
@pytest.mark.parametrize("interfaces", [["rxe0,rxe2", "rxe1,rxe3"], ["rxe0,lo", "rxe1,lo"]],
                         ids=["verbs", "tcp"])
def test_windows_survive_a_cut(guest, tmp_path, interfaces, fault):
    accumulating = compiled(ROOT / "tests/network/accumulating.c", tmp_path, "-O2")
    done = interrupted(guest, fault, job(accumulating, interfaces=interfaces))
    assert done.counters["window_accesses_direct"] > 0
