"""--report and --trace on a cluster of network namespaces."""
import subprocess

import pytest
from cluster import cluster
from launching import read_until
from profiles import Trace, data_of, end_of

from support import MPIRUN, missing, run


@pytest.fixture(scope="module")
def net():
    with cluster(hosts=3) as made:
        yield made


def test_clocks_that_differ_by_days_are_aligned(net, scenes, page, timeline, tmp_path):
    if run("unshare", "--user", "--map-root-user", "--time", "true", status=None).returncode:
        missing("cannot make time namespaces")
    login = tmp_path / "login"
    login.write_text('#!/bin/sh\nhost=$1; shift\nexec ssh "$host" unshare --time --fork --monotonic '
                     '"${host#h}00000" "$@"\n')
    login.chmod(0o755)
    net.mpirun("--host", "h0,h1,h2", "--launch-agent", login, "--report", page, "--trace", timeline,
               scenes, "slow", "allreduce", 2, 800)
    trace = Trace(timeline)
    assert trace.about["missing"] == [] and trace.processes[3] == "rank 2 (h2)"
    # Nobody leaves an allreduce before all have entered it.
    slack = 2 * trace.about["clock_uncertainty_microseconds"]
    rounds = list(zip(*(trace.calls(rank, "MPI_Allreduce") for rank in range(3))))
    assert len(rounds) == 20 and slack < 1e6
    assert all(max(call["ts"] for call in calls) <= min(map(end_of, calls)) + slack for calls in rounds)

    data = data_of(page)
    assert [data["hosts"][host] for host in data["ranks"]["host"]] == ["h0", "h1", "h2"]
    assert [slow["rank"] for slow in data["slow_ranks"]] == [2]


def test_a_failover_is_in_both(net, scenes, page, timeline):
    with net.started(MPIRUN, "--host", "h0,h1", "--report", page, "--trace", timeline, scenes, "input",
                     stdin=subprocess.PIPE) as job:
        read_until(job.stdout.fileno(), "going")
        net.run("sh", "-c", "rail reset h0 0; rail reset h0 1")
        job.communicate("more", timeout=60)
    data = data_of(page)
    assert job.returncode == 0 and data["counters"]["failovers"]["value"] >= 1
    assert "link-failed" in {notice["id"] for notice in data["notices"]}
    assert "link-failed" in {each["name"] for each in Trace(timeline).instants}
