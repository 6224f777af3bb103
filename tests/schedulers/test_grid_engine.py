"""mpirun in a job of Debian's Grid Engine."""
import os
from pathlib import Path

import pytest
from cluster import cluster
from test_allocations import ANCESTRY

from launching import reports
from support import MPIRUN, missing, program


@pytest.mark.slow
def test_every_rank_is_a_task_of_the_job(actor, tmp_path):
    if os.geteuid() != 0:
        missing("sge_execd needs root")
    program("qsub")
    (tmp_path / "where").write_text(
        f"echo $(hostname) $({ANCESTRY}) | sed 's/ .*sge_shepherd.*/ in the job/'\n")
    (tmp_path / "script").write_text(f"'{MPIRUN}' '{actor}' report 'system=sh where'\n")
    with cluster(hosts=3, rails=1) as net:
        net.run(Path(__file__).with_name("grid-engine"), tmp_path, "script", *net.hosts, timeout=300)
    places = [f"{host} in the job" for host in net.hosts] * 2
    assert sorted((tmp_path / "out").read_text().splitlines()) == sorted(reports(6) + places)
