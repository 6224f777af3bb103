"""A link fails under checked traffic, which goes on over what is left."""
import pytest
from guest import HERE, MIB, job

from support import ROOT, compiled

# Words for `ip link set`. The header of rdma-vm says what the driver reports of each.
FAULTS = {
    "interface_down": ("eth0 down", "eth0 up"),
    "cable_pulled": ("port0 down", "port0 up"),
    "silent_loss": ("port0 nomaster", "port0 master switch"),
}


@pytest.fixture(scope="module")
def traffic(tmp_path_factory):
    return compiled(ROOT / "tests/network/traffic.c", tmp_path_factory.mktemp("traffic"))


def interrupted(guest, fault, words, env=None):
    done = guest.run(HERE / "interrupt", *FAULTS[fault], *words, env=env)
    assert done.stdout == "moving before the fault\nmoving after the fault\n"
    assert done.counters["failovers"] >= 1
    assert done.notices and all("No data was lost" in notice for notice in done.notices), done.stderr
    return done


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["mixed", "bulk"])
@pytest.mark.parametrize("fault", FAULTS)
def test_the_job_ends_on_the_other_device(guest, traffic, fault, kind):
    words = job(traffic, kind, interfaces=["rxe0,rxe2", "rxe1,rxe3"])
    done = interrupted(guest, fault, words, {"HAWSER_TRANSPORTS": "verbs"})
    assert list(done.carried()) == ["verbs"]


@pytest.mark.parametrize("fault", [
    pytest.param(name, marks=[] if name == "silent_loss" else pytest.mark.slow) for name in FAULTS])
def test_the_job_ends_on_tcp(guest, traffic, fault):
    done = interrupted(guest, fault, job(traffic, "mixed"))
    assert done.carried()["verbs"] > MIB and done.carried()["tcp"] > MIB
