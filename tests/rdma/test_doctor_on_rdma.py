"""What `hawser doctor` and `mpirun --show-map` make of RDMA devices."""
import json

import pytest
from guest import LAUNCH

from support import HAWSER

# The hosts share one network stack, and so every address.
DOCTOR = [HAWSER, "doctor", "--json", *LAUNCH, "--rail-timeout", 30, "--set", "interfaces=rxe0,rxe1,lo",
          "-H", "h0,h1"]


def test_doctor_proves_each_port_and_finds_a_low_limit(guest):
    report = json.loads(guest.run(*DOCTOR, env={"LOCKED_KIB": "h1:2048"}, status=1).stdout)
    assert [(each["id"], each["hosts"]) for each in report["findings"]] == [("locked-memory", ["h1"])]
    assert sorted((link["from"], link["rail"]) for link in report["links"]
                  if link["transport"] == "verbs" and link["works"]) == [
        ("h0", "rxe0"), ("h0", "rxe1"), ("h1", "rxe0"), ("h1", "rxe1")]
    assert report["hosts"][0]["rdma_ports"][0]["state"] == "active"


@pytest.mark.slow
def test_map_puts_verbs_first(guest):
    shown = guest.mpirun("true", options=["--show-map"]).stderr
    assert "  Between hosts: verbs (rxe0, rxe1), or else tcp (lo)\n" in shown
