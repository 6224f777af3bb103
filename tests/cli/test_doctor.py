"""hawser doctor, on clusters of namespaces with planted faults."""
import json
import os
import re

import pytest
from cluster import cluster
from launching import built

from support import BUILD, HAWSER, ROOT, compiled, missing, run

# The machine that runs the tests may forbid cross-memory attach.
QUIET = {"HAWSER_CROSS_MEMORY": "0"}
ALL = ["-H", "h0,h1,h2"]


@pytest.fixture
def net():
    with cluster(hosts=3, rails=2) as made:
        # Nor may its limit on locked memory be what is found.
        if int(run("sh", "-c", "ulimit -l").stdout.replace("unlimited", "1024")) < 1024:
            missing("`ulimit -l` is below 1024")
        yield made


def doctor(net, *words, env=None, wrapper=()):
    done = net.run(*wrapper, HAWSER, "doctor", "--json", *words, env=QUIET | (env or {}), status=None)
    assert done.stderr == ""
    report = json.loads(done.stdout)
    assert done.returncode == bool(report["findings"])
    assert all(len(finding["fix"]) > 20 for finding in report["findings"])
    return report


def found(report):
    return sorted((finding["id"], *finding["hosts"]) for finding in report["findings"])


def working(report):
    return {(link["from"], link["to"], link["rail"]) for link in report["links"] if link["works"]}


def pairs(hosts, rails):
    return {(a, b, rail) for a in hosts for b in hosts for rail in rails if a != b}


def agent(folder, cases):
    """A launch agent that treats some hosts in its own way. The rest of its words are the command."""
    path = folder / "agent"
    path.write_text(f'#!/bin/sh\nhost=$1; shift; printf "Welcome\\nto $host"\n'
                    f'case $host in {cases} *) exec ssh "$host" "$@";; esac\n')
    path.chmod(0o755)
    return ["--launch-agent", path]


def test_healthy_cluster_has_no_finding(net, tmp_path):
    (tmp_path / "hosts").write_text("h0\nh1\nh2\nh1-rail1 slots=0\n")
    report = doctor(net, "--hostfile", tmp_path / "hosts")
    assert found(report) == [] and working(report) == pairs(net.hosts, ["rail0", "rail1"])
    assert [host["status"] for host in report["hosts"]] == ["examined"] * 3 + ["alias"]
    assert report["hosts"][1]["interfaces"][1]["addresses"][0] == "10.77.1.2/24"
    text = " ".join(net.run(HAWSER, "doctor", *ALL, env=QUIET).stdout.split())
    assert "rail1 tcp 6 of 6" in text and text.endswith("No problems found.")


def test_only_the_named_hosts_are_dialled(net, tmp_path):
    (tmp_path / "nodes").write_text("h1\nh2\n")
    report = doctor(net, env={"PBS_NODEFILE": str(tmp_path / "nodes"), "HAWSER_INTERFACES": "rail1"})
    assert found(report) == [] and working(report) == pairs(["h1", "h2"], ["rail1"])
    assert len(report["links"]) == 2
    report = doctor(net)
    assert [host["name"] for host in report["hosts"]] == ["h0"] and report["links"] == []


@pytest.mark.parametrize("fault, fix", [("blackhole", "cable"), ("down", "ip link set rail1 up")])
def test_dead_rail_is_blamed_on_its_host(net, fault, fix):
    net.rail(fault, "h1", 1)
    report = doctor(net, *ALL, "--rail-timeout", 2)
    assert found(report) == [("dead-rail", "h1")]
    assert report["findings"][0]["text"].startswith("rail1 is dead between it and h0 and h2")
    assert fix in report["findings"][0]["fix"]
    assert working(report) == pairs(net.hosts, ["rail0"]) | pairs(["h0", "h2"], ["rail1"])


def test_firewall_that_lets_no_call_in(net):
    net.on("h2", "nft", "table inet wall { chain in { type filter hook input priority 0;"
                        " tcp flags & (syn | ack) == syn drop; }; }")
    report = doctor(net, *ALL, "--rail-timeout", 2)
    assert found(report) == [("no-path", "h2")] and "firewall" in report["findings"][0]["fix"]
    assert report["findings"][0]["text"].startswith("No rail works from h0 and h1 to it")


def test_shared_docker0_address_and_its_fix(net):
    for host in ("h0", "h2"):
        net.on(host, "sh", "-c", "ip link add docker0 up type bridge; ip addr add 172.17.0.1/16 dev docker0")
    report = doctor(net, *ALL)
    assert found(report) == [("shared-address", "h0", "h2")] and "172.17.0.1" in report["findings"][0]["text"]
    assert "`interfaces = ^docker0`" in report["findings"][0]["fix"]
    assert found(doctor(net, *ALL, "--set", "interfaces=^docker0")) == []


def test_limits_are_those_of_each_hosts_login(net, tmp_path):
    login = agent(tmp_path, 'h1) exec ssh h1 "ulimit -l 64; ulimit -Sn 100; $*";;'
                            'h2) exec ssh h2 "ulimit -n 200; $*";;')
    report = doctor(net, *ALL, *login)
    assert found(report) == [("descriptors", "h2"), ("locked-memory", "h1")]
    assert report["hosts"][1]["locked_memory"] == 64 << 10
    said = net.run("sh", "-c", f"ulimit -l 64; exec {HAWSER} doctor", status=1).stdout
    assert "`ulimit -l` is 64 KiB" in said and "memlock" in said


def test_hosts_that_cannot_be_examined_do_not_stop_the_rest(net, tmp_path):
    login = agent(tmp_path, "silent) echo hold on >&2; exec sleep 600;;"
                            "old) echo hawser-doctor 0.0.9; exec sleep 600;;")
    net.on("h2", "mount", "-t", "tmpfs", "tmpfs", BUILD / "bin")
    report = doctor(net, "-H", "absent,silent,old,h0,h1,h2", *login, "--launch-timeout", 4)
    assert found(report) == [("host-unreachable", "absent"), ("host-unreachable", "silent"),
                             ("not-installed", "h2"), ("version-mismatch", "old")]
    for finding, words in zip(report["findings"], ["Could not resolve", "hold on", "0.0.9", "not found"]):
        assert words in finding["text"]
    assert working(report) == pairs(["h0", "h1"], ["rail0", "rail1"])


def test_cpus_that_are_too_few_for_the_slots(net):
    cpus = sorted(os.sched_getaffinity(0))
    if len(cpus) < 2:
        missing("one CPU cannot be confined")
    net.on("h1", "sh", "-c", "mount -t tmpfs tmpfs /sys/fs/cgroup; cd /sys/fs/cgroup; mkdir cpu;"
                             "echo 150000 100000 >cpu.max; echo 150000 >cpu/cpu.cfs_quota_us;"
                             "echo 100000 >cpu/cpu.cfs_period_us")
    report = doctor(net, "-H", "h1:2")
    assert found(report) == [("cpu-quota", "h1")] and report["hosts"][0]["cpu_quota"] == 1.5
    assert found(doctor(net, wrapper=["taskset", "-c", cpus[0]])) == [("cpuset", "h0")]
    assert found(doctor(net, "-H", "h0", wrapper=["taskset", "-c", cpus[0]])) == []


def test_refused_cross_memory_attach(net, tmp_path):
    refusal = built(tmp_path / "refusal.so", "int process_vm_readv(void) { return -1; }", "-shared", "-fPIC")
    env = {"HAWSER_CROSS_MEMORY": "1", "LD_PRELOAD": str(refusal), "ASAN_OPTIONS": "verify_asan_link_order=0"}
    assert found(doctor(net, "-H", "h0", env=env)) == [("cross-memory", "h0")]


def test_rdma_port_without_a_subnet_manager(net):
    net.on("h1", "sh", "-c", "mount -t tmpfs tmpfs /sys/class; mkdir -p /sys/class/infiniband/mlx5_0/ports/1;"
                             "cd /sys/class/infiniband/*/ports/1; echo 2: INIT >state;"
                             "echo InfiniBand >link_layer")
    report = doctor(net, "-H", "h0,h1")
    assert found(report) == [("rdma-port", "h1"), ("transport", "h1")]
    assert "no RDMA port is active" in report["findings"][0]["text"]
    assert "opensm" in report["findings"][1]["fix"]
    assert report["hosts"][1]["rdma_ports"] == [
        {"name": "mlx5_0:1", "state": "init", "link_layer": "InfiniBand", "rate": ""}]


def test_libfabric_is_probed_too(net):
    report = doctor(net, "-H", "h0,h1", "--set", "transports=ofi", "--set", "ofi_provider=tcp",
                    "--launch-timeout", 60, "--rail-timeout", 20)
    assert found(report) == [] and [(link["transport"], link["works"]) for link in report["links"]] == [
        ("ofi", True)] * 2


def test_settings_that_would_stop_a_job(net):
    report = doctor(net, "-H", "h0,h1", env={"HAWSER_INTERFACES": "10.77.0.1", "HAWSER_STAST": "1"})
    assert {("settings", "h0"), ("transport", "h1")} <= set(found(report))
    assert "names 'tpc'" in net.run(HAWSER, "doctor", "--set", "transports=tpc", status=2).stderr
    assert "cannot read host file" in net.run(HAWSER, "doctor", "-f", "/absent", status=2).stderr


def test_every_finding_is_documented():
    source = "".join(path.read_text() for path in (ROOT / "src/cli/doctor").glob("*.cpp"))
    ids = set(re.findall(r'findings\.add\(\s*"([a-z-]+)"', source))
    assert ids and all(f"| `{each}` |" in (ROOT / "docs/cli.md").read_text() for each in ids)


def test_acceptance_tries_each_transport_and_writes_one_file(net, tmp_path):
    done = net.run(HAWSER, "doctor", "--acceptance", "-H", "h0,h1", env=QUIET, cwd=tmp_path, timeout=300)
    assert re.search(r"(?m)^tcp +passed +passed +[\d.]+ +\d+ +2500 +\d+%$", done.stdout), done.stdout
    report = json.loads((tmp_path / "hawser-acceptance.json").read_text())
    assert [each["transport"] for each in report["acceptance"]] == ["shm",
                                                                    "tcp"] and len(report["hosts"]) == 2
    for each in report["acceptance"]:
        plain, shortages = (dict(line.split() for line in trial["output"] if re.fullmatch(r"\w+ \d+", line))
                            for trial in each["trials"])
        assert int(plain[f"bytes_sent_{each['transport']}"]) > 0
        assert int(shortages["sends_starved"]) > int(plain["sends_starved"])
        assert all(len(trial["wrong"]) == 4 for trial in each["trials"])


def test_acceptance_names_wrong_data(tmp_path):
    """A profiling library stands in for a network that corrupts broadcasts."""
    (tmp_path / "spoil.c").write_text("""#include <mpi.h>
        int MPI_Bcast(void* buffer, int count, MPI_Datatype type, int root, MPI_Comm comm) {
            const int code = PMPI_Bcast(buffer, count, type, root, comm);
            ((char*)buffer)[count / 2] ^= count > 1000;
            return code;
        }""")
    spoiler = compiled(tmp_path / "spoil.c", tmp_path, "-shared", "-fPIC", "-I", BUILD / "include",
                       compiler="cc")
    done = run(HAWSER, "doctor", "--acceptance", "--json", "-o", tmp_path / "out", "--set", "transports=shm",
               env=QUIET | {"LD_PRELOAD": str(spoiler)}, status=1)
    assert (tmp_path / "out").read_text() == done.stdout
    assert [each["text"] for each in json.loads(done.stdout)["findings"] if each["id"] == "acceptance"] == [
        f"The {name} trial on shm received wrong data in collectives." for name in ("plain", "shortages")]


def test_acceptance_refuses_a_file_that_it_cannot_write(tmp_path):
    done = run(HAWSER, "doctor", "--acceptance", "-o", tmp_path / "no/file", status=2)
    assert "no/file" in done.stderr and done.stdout == ""
