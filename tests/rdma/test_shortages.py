"""Too little locked memory, and short queues, slow a job and do not end it."""
import pytest
from guest import MIB

from support import BUILD

HOSTS = 4
BLOCK = 249856
LIMITED = {"all": range(HOSTS), "sender": [0], "receiver": [1]}


@pytest.mark.slow
@pytest.mark.parametrize("who", LIMITED)
@pytest.mark.parametrize("kib", [8192, 1024, 64, 0])
def test_alltoall_and_large_send_under_a_limit_on_locked_memory(guest, scenes, kib, who):
    done = guest.mpirun(scenes, "shortage_", hosts=HOSTS, locked_kib=dict.fromkeys(LIMITED[who], kib),
                        timeout=400)
    assert len(done.passed) == 2
    assert len(done.notices) == 1 if kib <= 64 else len(done.notices) <= 1, done.stderr
    assert done.stderr == "" or "ulimit -l" in done.stderr
    verbs, tcp = done.counters["bytes_sent_verbs"], done.counters["bytes_sent_tcp"]
    if kib != 0:
        assert verbs > 64 * MIB + 4 * HOSTS * (HOSTS - 1) * BLOCK and tcp < BLOCK
    elif who == "all":
        assert verbs == 0 and tcp > 64 * MIB
    else:
        assert verbs > 4 * (HOSTS - 1) * (HOSTS - 2) * BLOCK and tcp > 64 * MIB


@pytest.mark.parametrize("largest", [65536, pytest.param(8 * MIB, marks=pytest.mark.slow)])
@pytest.mark.parametrize("options, carriers", [
    pytest.param([], {"shm", "verbs"}, id="beside_shm"),
    pytest.param(["-mca", "btl", "openib"], {"verbs"}, id="openib_alone", marks=pytest.mark.slow),
])
def test_stress_with_a_send_queue_4_deep_and_two_ranks_a_host(guest, options, carriers, largest):
    done = guest.mpirun(BUILD / "bench/stress", "--max", largest, "--factor", 32, "--repeats", 1,
                        "--window", 16, ranks_per_host=2, options=options,
                        env={"HAWSER_VERBS_SEND_QUEUE": 4}, timeout=400)
    assert done.stderr == "" and done.stdout.endswith("all data arrived intact\n")
    assert set(done.carried()) - {"tcp"} == carriers
    assert done.carried()["verbs"] > 18 * largest and done.counters["bytes_sent_tcp"] < 65536
