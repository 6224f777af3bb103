"""mpirun --show-map"""
import os
import re

from cluster import cluster

from support import MPIRUN, ROOT, compiled, run

AFFINITY = ["sh", "-c", "echo $HAWSER_JOB_RANK $(grep Cpus_allowed_list /proc/self/status | cut -f2)"]
ONE_CPU = ["taskset", "-c", min(os.sched_getaffinity(0))]


def test_map_shows_the_cpus_that_ranks_get():
    done = run(MPIRUN, "--show-map", "--bind-to", "hwthread", "-n", 3, *AFFINITY)
    cpus = [line.split()[1] for line in sorted(done.stdout.splitlines())]
    several = len(os.sched_getaffinity(0)) > 1
    where = f"on CPUs {' | '.join(cpus)}" if several else f"unbound, on CPU {cpus[0]}"
    assert done.stderr == f"hawser: 3 ranks on 1 host\n  {os.uname().nodename}: ranks 0-2 {where}\n" \
                          "  Within a host: shm\n"


def test_map_shows_the_transports_that_ranks_use(tmp_path):
    heat = compiled(ROOT / "examples/heat.c", tmp_path, "-lm")
    with cluster(hosts=2, rails=2) as net:
        assert net.run(*ONE_CPU, MPIRUN, "--show-map", "-H", "h0:2,h1", "true").stderr.splitlines() == [
            "hawser: 3 ranks on 2 hosts", f"  h0: ranks 0-1 unbound, on CPU {ONE_CPU[2]}",
            f"  h1: rank 2 unbound, on CPU {ONE_CPU[2]}", "  Within a host: shm",
            "  Between hosts: tcp (rail0, rail1)"]
        shown = net.mpirun("--show-map", "-n", 2, "--set", "transports=^shm", "--set", "stats=1", heat).stderr
        assert "Within a host: tcp (lo)\n" in shown and "bytes_sent_shm 0\n" in shown
        shown = net.mpirun("--show-map", "-H", "h0:2", "-env", "HAWSER_TRANSPORTS", "shm", "true", ":",
                           "-H", "h1", "true").stderr
        assert "  Between hosts, ranks 0-1 with rank 2: no transport\n" in shown


def test_map_of_a_large_job_is_short():
    with cluster(hosts=17, rails=1) as net:
        shown = net.mpirun("--show-map", "-H", ",".join(net.hosts), "-ppn", 10, "--map-by", "node",
                           "--launch-timeout", 60, "true").stderr.splitlines()
    assert len(shown) == 5 and shown[0] == "hawser: 170 ranks on 17 hosts"
    assert re.match(r"  h0: ranks 0,17,34,\.\.\.,153 ", shown[1])
    assert shown[2] == "  h1, h2, h3, ..., h16 (16 like h0): ranks 1-16,18-33,35-50,...,154-169"
