"""Dynamic processes on a cluster of network namespaces."""
import pytest
from cluster import cluster
from launching import read_until

from support import MPIRUN, ROOT, compiled


@pytest.fixture(scope="module")
def net():
    with cluster(hosts=3, rails=2) as made:
        yield made


@pytest.fixture(scope="module")
def programs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("across")
    for name in ("spawning", "connecting"):
        compiled(ROOT / f"tests/spawn/{name}.c", folder, "-pthread")
    return folder


@pytest.mark.parametrize("options, request_, hosts", [
    ("--host h0,h1:2,h2 -n 1", "3 no hint", "h1 h1 h2"),
    ("--host h1,h2 -n 2", "3 no hint", "h1 h2 h1"),
    ("--host h1:2,h2 -n 2 --set transports=tcp", "2 host h0", "h0 h0"),
    ("-n 2", "3 host h2:2,h1", "h2 h2 h1"),
])
def test_children_go_to_free_slots_or_where_they_are_told(net, programs, options, request_, hosts):
    done = net.mpirun(*options.split(), programs / "spawning", "where", *request_.split())
    assert (done.stdout, done.stderr) == (f"{hosts} ok\n", "")


def test_a_program_without_mpirun_spawns_on_another_host(net, programs):
    assert net.run(programs / "spawning", "where", 2, "host", "h1,h2").stdout == "h1 h2 ok\n"


def test_a_host_that_cannot_be_reached_fails_only_the_spawn(net, programs):
    done = net.mpirun("-n", 1, programs / "spawning", "where", 2, "host", "h1,absent")
    assert "cannot start on absent" in done.stdout and done.stdout.endswith("ok\n")


@pytest.mark.parametrize("scene", ["generations", "cousins"])
def test_jobs_on_several_hosts_become_one(net, programs, scene):
    assert net.mpirun("--host", "h1,h2,h0", "-n", 2, programs / "spawning", scene).stdout == "ok\n"


def test_names_and_ports_lead_across_hosts(net, programs):
    program = programs / "connecting"
    with net.started(MPIRUN, "--host", "h1,h0", program, "server", "well") as server:
        port = read_until(server.stdout.fileno(), "\n").strip()
        with net.started(MPIRUN, "--host", "h2:2", program, "client", "well") as first:
            assert net.on("h2", program, "client", "well", port).stdout == "ok\n"
            assert first.communicate(timeout=120) == ("ok\n", "")
        assert server.communicate(timeout=120) == ("ok\n", "")
