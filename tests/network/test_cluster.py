"""The harness itself: a fault that did nothing would let every failover test pass."""
import pytest
from cluster import cluster

# A closed port answers with a reset, and a cut rail does not answer.
KNOCK = "exec 3<>/dev/tcp/h1-rail$0/9"


def answers(net, rail):
    return "refused" in net.run("timeout", 0.5, "bash", "-c", KNOCK, rail, status=None).stderr


@pytest.mark.parametrize("fault, cure", [("down", "up"), ("blackhole", "heal")])
def test_fault_cuts_one_rail_until_it_is_cured(fault, cure):
    with cluster() as net:
        assert net.run("ssh", "h1", "uname", "-n").stdout == "h1\n"
        net.rail(fault, "h1", 1)
        assert [answers(net, 0), answers(net, 1)] == [True, False]
        net.rail(cure, "h1", 1)
        assert any(answers(net, 1) for _ in range(20))
