"""Device buffers on two hosts, and through the loss of a rail."""
import shlex
import subprocess
import time

import pytest
from cluster import cluster
from devices import GPU_SUITE, STAND_IN, SUITES, counters, passed, relocated
from test_failover import await_use, flowing, read_line

from support import BUILD, MPIRUN, ROOT, compiled

HOSTS = ["--host", "h0,h1,h1", "-x", "LD_LIBRARY_PATH", "-x", "TEST_QUEUE_DEPTH"]


@pytest.mark.slow
@pytest.mark.parametrize("suite", [*SUITES, "gpu"])
def test_suite_on_two_hosts(suite, tmp_path):
    command = [GPU_SUITE] if suite == "gpu" else relocated(BUILD / f"tests/mpi_{suite}")
    with cluster() as net:
        done = net.mpirun(*HOSTS, *command, env=STAND_IN, cwd=tmp_path, timeout=600)
    assert passed(done)["bytes_sent_tcp"] > 0


@pytest.mark.slow
@pytest.mark.parametrize("suite", SUITES)
def test_suite_while_rails_are_cut(suite, tmp_path):
    command = ["env", "TEST_PAUSE=1", *relocated(BUILD / f"tests/mpi_{suite}")]
    with cluster() as net, net.started(MPIRUN, *HOSTS, *command, env=STAND_IN, cwd=tmp_path,
                                       stdin=subprocess.PIPE) as job:
        assert read_line(job) == "connected\n"
        for rail in (0, 1):
            net.rail("reset", "h1", rail)
        job.stdin.write("\n")
        job.stdin.flush()
        for turn in range(1200):
            if job.poll() is not None:
                break
            net.rail("reset", "h1", turn % 2)
            time.sleep(0.5)
        out, err = job.communicate(timeout=10)
    assert job.returncode == 0 and "ok " in out, err
    assert counters(err)["failovers"] > 0 and counters(err)["gpu_bytes_staged"] > 0


def test_striped_put_is_on_a_slow_device_when_its_epoch_ends(tmp_path):
    with cluster() as net:
        passed(net.mpirun(*HOSTS, "-x", "STAND_IN_DELAY_MICROSECONDS=20000", GPU_SUITE, "nonblocking_put",
                          env=STAND_IN, cwd=tmp_path))


def test_device_traffic_survives_the_loss_of_rails(tmp_path):
    command = relocated(compiled(ROOT / "tests/network/traffic.c", tmp_path))
    script = tmp_path / "on-a-device"
    script.write_text(f"#!/bin/sh\nLD_LIBRARY_PATH={STAND_IN['LD_LIBRARY_PATH']} "
                      f'exec {shlex.join(map(str, command))} "$@"\n')
    script.chmod(0o755)
    with cluster() as net, flowing(net, script, hosts="h0,h1,h1") as flow:
        for rail in (0, 1):
            await_use(net, flow, rail)
            net.rail("reset", "h1", rail)
            flow.moves()
        net.rail("down", "h0", 0)
        flow.moves()
    assert flow.counter("failovers") >= 1 and flow.counter("gpu_bytes_staged") > 0
