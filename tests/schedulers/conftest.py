import os
import select
import subprocess
from pathlib import Path

import pytest

from cluster import cluster
from scheduling import Site
from support import ROOT, compiled, missing, program


@pytest.fixture(scope="session")
def actor(tmp_path_factory):
    return compiled(ROOT / "tests/launcher/actor.c", tmp_path_factory.mktemp("actor"))


@pytest.fixture(scope="session")
def site(tmp_path_factory):
    """Three hosts, each a node of Debian's Slurm."""
    if os.geteuid() != 0:
        missing("slurmd needs root")
    for name in ("srun", "munge", "/usr/sbin/slurmd", "/usr/sbin/slurmctld"):
        program(name)
    folder = tmp_path_factory.mktemp("slurm")
    with cluster(hosts=3, rails=1) as net:
        with net.started(Path(__file__).with_name("slurm"), folder, *net.hosts,
                         stdin=subprocess.PIPE) as daemons:
            assert select.select([daemons.stdout], [], [], 240)[0], "Slurm did not start in time"
            assert daemons.stdout.readline() == "ready\n", daemons.stderr.read()
            yield Site(net, folder)
            daemons.communicate(timeout=60)
