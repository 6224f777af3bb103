"""Networks as sites have them: a real sshd, firewalls, odd interfaces and names, few descriptors."""
import os
import re
import subprocess

import pytest
from cluster import cluster
from launching import PYTHON, assert_one_line, lines, read_until, reports
from support import AS_A_USER, BUILD, MPIRUN, ROOT, compiled, missing, program, run

FIREWALL = """table inet wall { chain in { type filter hook input priority 0;
    tcp flags & (syn | ack) == syn tcp dport != 40000-40019 drop; }; }"""


@pytest.mark.parametrize("site", ["docker", "dead_end", "ipv6_only", "mixed_families", "no_names", "dotted"])
def test_job_starts_in_silence_with_no_flags(actor, site):
    with cluster(ipv6=True) as net:
        for host in net.hosts:
            net.on(host, ROOT / "tests/network/site", site)
        result = net.mpirun("--host", "h0,h1", "-ppn", 2, actor, "report")
        assert (lines(result), result.stderr) == (reports(4), "")


def test_kernel_without_newer_calls(tmp_path):
    old = compiled(ROOT / "tests/network/old_kernel.c", tmp_path, compiler="cc")
    with cluster() as net:
        said = net.run(old, MPIRUN, "-H", "h0:2,h1:1", BUILD / "tests/mpi_io", cwd=tmp_path).stdout
        assert "FAILED" not in said and said
        advise = "import mmap; mmap.mmap(-1, 4096).madvise(23)"
        assert "Invalid argument" in net.run(old, PYTHON, "-c", advise, status=1).stderr


def test_port_range_gets_through_a_firewall(actor):
    with cluster() as net:
        for host in net.hosts:
            net.on(host, "nft", FIREWALL)
        job = ["--host", "h0,h1", "-ppn", 2, actor, "report"]
        assert lines(net.mpirun("--set", "ports=40000-40019", *job)) == reports(4)
        result = net.mpirun("--launch-timeout", 3, "--set", "ports=41000-41019", *job, status=1)
        assert_one_line(result.stderr, "h1 cannot reach h0", "10.77.0.1", "410")


def test_port_that_a_firewall_drops_is_named(actor):
    with cluster() as net:
        for host in net.hosts:
            net.on(host, "nft", FIREWALL)
            net.on(host, "tee", "/proc/sys/net/ipv4/ip_local_port_range", input="52000 52999")
        result = net.mpirun("--host", "h0,h1", actor, "report", status=1)
        assert_one_line(result.stderr, "h1 cannot reach h0")
        assert re.search(r"10\.77\.0\.1\D+52\d\d\d", result.stderr), result.stderr


@pytest.mark.slow
def test_soft_descriptor_limit_is_raised_and_a_hard_one_is_named(actor):
    job = [MPIRUN, "--host", "h0,h1", "-ppn", 16, "--mca", "btl", "tcp", *AS_A_USER, actor, "alltoall",
           "report"]
    with cluster() as net:
        assert lines(net.run("sh", "-c", 'ulimit -Sn 32; exec "$@"', "sh", *job)) == reports(32)
        assert_one_line(net.run("sh", "-c", 'ulimit -n 32; exec "$@"', "sh", *job, status=1).stderr, "ulimit")


@pytest.mark.parametrize("fault", ["down", pytest.param("reset", marks=pytest.mark.slow)])
def test_job_outlives_the_rail_that_a_real_ssh_came_over(actor, tmp_path, fault):
    if os.geteuid() != 0 or not os.path.exists("/usr/sbin/sshd"):
        missing("a real sshd needs root and openssh-server")
    key = tmp_path / "key"
    run(program("ssh-keygen"), "-q", "-t", "ed25519", "-N", "", "-f", key)
    (tmp_path / "server").write_text(
        f"HostKey {key}\nAuthorizedKeysFile {key}.pub\nStrictModes no\nUsePAM no\nPidFile none\n"
        "ListenAddress 10.77.0.2\nAcceptEnv TEST_MARK\n")
    (tmp_path / "client").write_text(
        f"IdentityFile {key}\nIdentityAgent none\nUserKnownHostsFile {tmp_path}/known\n"
        "StrictHostKeyChecking no\nSendEnv TEST_MARK\n")
    (tmp_path / "ssh").write_text(f'#!/bin/sh\nexec {program("ssh")} -F {tmp_path}/client "$@"\n')
    (tmp_path / "ssh").chmod(0o755)
    with cluster() as net:
        net.on("h1", "mkdir", "/run/sshd")
        # It ends with the cluster, so it goes without the mark of a command that must leave nothing.
        net.on("h1", "env", "-u", "TEST_MARK", "/usr/sbin/sshd", "-f", tmp_path / "server")
        net.run("timeout", 30, "bash", "-c", "until : 3<>/dev/tcp/10.77.0.2/22; do sleep 0.05; done")
        pause = 6000 if fault == "reset" else 0  # Longer than a relay without a login is doubted.
        with net.started(MPIRUN, "--host", "h0,h1", actor, "barrier", "0:print=up\n", "0:system=read line",
                         f"sleep={pause}", "report", stdin=subprocess.PIPE,
                         env={"PATH": f"{tmp_path}:{os.environ['PATH']}"}) as job:
            read_until(job.stdout.fileno(), "up\n")
            assert "10.77.0.2:22" in net.run("ss", "-Htn").stdout
            net.rail(fault, "h1", 0)
            assert sorted(job.communicate("go\n", 60)[0].splitlines()) == reports(2)
            assert job.returncode == 0
