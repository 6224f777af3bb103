"""libfabric on its tcp provider: when it is loaded, what it may not disturb, and its failures."""
import re
from pathlib import Path

import pytest
from cluster import cluster
from test_failover import flowing

from support import BUILD, compiled, mpirun

HERE = Path(__file__).parent
LOOPBACK = {"HAWSER_INTERFACES": "lo", "HAWSER_STATS": "1"}
OFI = {"HAWSER_TRANSPORTS": "ofi", "HAWSER_OFI_PROVIDER": "tcp"}


@pytest.fixture(scope="module")
def undisturbed(tmp_path_factory):
    return compiled(HERE / "undisturbed.c", tmp_path_factory.mktemp("undisturbed"))


def counter(done, name):
    return int(re.search(rf"(?m)^{name} (\d+)$", done.stderr)[1])


def test_it_is_not_loaded_where_no_device_wants_it(undisturbed):
    done = mpirun(2, undisturbed, env={"HAWSER_TRANSPORTS": "^shm", "HAWSER_INTERFACES": "lo",
                                       "FI_PROVIDER": "tcp"})
    assert done.stdout.startswith("libfabric absent") and done.stderr == ""


@pytest.mark.parametrize("settings", [
    OFI, {"HAWSER_TRANSPORTS": "ofi", "FI_PROVIDER": "tcp"},
    {"HAWSER_TRANSPORTS": "^shm", "HAWSER_OFI_PROVIDER": "tcp"}])
def test_it_carries_the_job_lets_ranks_sleep_and_disturbs_nothing(undisturbed, settings):
    done = mpirun(2, undisturbed, env=LOOPBACK | settings)
    assert done.stdout == "libfabric loaded, signals kept, libc kept, monitor unset\n"
    assert counter(done, "bytes_sent_ofi") > 0 and counter(done, "sleeps") > 0
    assert "hawser:" not in done.stderr


@pytest.mark.parametrize("settings, cause", [
    ({"HAWSER_OFI_PROVIDER": "tpc", "HAWSER_TRANSPORTS": "^shm"}, "libfabric has no provider 'tpc'"),
    (OFI | {"HAWSER_INTERFACES": "cxi7"}, "setting interfaces leaves libfabric's provider 'tcp' no device"),
])
def test_a_provider_that_cannot_be_had_is_named(undisturbed, settings, cause):
    done = mpirun(2, undisturbed, env=LOOPBACK | settings, status=None)
    assert done.returncode != 0 and cause in done.stderr


def test_tcp_stands_in_if_it_is_listed_too(undisturbed):
    done = mpirun(2, undisturbed, env=LOOPBACK | {"HAWSER_TRANSPORTS": "ofi,tcp", "FI_PROVIDER": "none"})
    assert counter(done, "bytes_sent_ofi") == 0 and counter(done, "bytes_sent_tcp") > 0


def test_stress():
    done = mpirun(5, BUILD / "bench/stress", "--factor", 32, "--repeats", 1, env=LOOPBACK | OFI)
    assert done.stdout.endswith("all data arrived intact\n") and "hawser:" not in done.stderr
    assert counter(done, "bytes_sent_ofi") > 100 << 20


@pytest.mark.parametrize("cache", [1, 0])
def test_large_messages_and_gets_move_with_no_copy(cache):
    done = mpirun(3, BUILD / "libexec/hawser-accept",
                  env=LOOPBACK | OFI | {"HAWSER_REGISTRATION_CACHE": str(cache)})
    assert [line.split()[2] for line in done.stdout.splitlines()] == ["0"] * 4
    assert counter(done, "ofi_zero_copy_bytes") > counter(done, "bytes_sent_ofi") / 2
    assert counter(done, "window_accesses_direct") > 0


@pytest.mark.slow
def test_nothing_is_lost_when_the_providers_connections_are_reset(tmp_path):
    traffic = compiled(HERE / "traffic.c", tmp_path)
    with cluster(rails=2) as net, flowing(net, traffic, env=OFI | {"FI_TCP_IFACE": "rail1"}) as flow:
        for _ in range(4):
            net.rail("reset", "h1", 1)
            flow.moves()
    assert flow.counter("bytes_sent_ofi") > 0 and flow.counter("bytes_sent_tcp") == 0
