"""mpirun explains every deadlock, and raises no false alarm."""
import re
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

import support
from cluster import cluster
from watching import at, read_until

ENDING = ["--set", "end_on_deadlock=1"]
RECEIVE = f"in receive at {at('receive')}"
ALLREDUCE = "MPI_Allreduce (4 bytes)"

# By ranks and scene: lines of the explanation, or parts of them.
COMMON = {
    (3, "cycle"): ["  Cycle: rank 0 -> rank 1 -> rank 2 -> rank 0\n"] + [
        f"  rank {rank}: MPI_Recv receives from rank {(rank + 1) % 3}, tag 7, on MPI_COMM_WORLD, {RECEIVE}\n"
        for rank in range(3)],
    (2, "head_to_head"): ["  Cycle: rank 0 -> rank 1 -> rank 0\n", "MPI_Sendrecv"] + [
        f"  rank {rank}: MPI_Send sends 8388608 bytes to rank {1 - rank}, tag 3, on MPI_COMM_WORLD, "
        f"in head_to_head at {at('send')}\n" for rank in range(2)],
    (3, "missing_collective"): [
        "  rank 0: MPI_Allreduce waits for rank 1 on MPI_COMM_WORLD, "
        f"in missing_collective at {at('allreduce')}\n",
        "  rank 1: MPI_Finalize waits for ",
        f"  Collective call 1 on MPI_COMM_WORLD, {ALLREDUCE}, was made by ranks 0,2, but not by rank 1.\n"],
    (2, "wrong_tag"): [
        f"  rank 0: MPI_Finalize waits for rank 1, in main at {at('finalize')}\n",
        f"  rank 1: MPI_Recv receives from rank 0, tag 6, on MPI_COMM_WORLD, {RECEIVE}\n",
        "  A message from rank 0 with tag 5 on MPI_COMM_WORLD (4 bytes) has reached rank 1, but no receive"],
    (2, "crossed_locks"): ["  rank 0: MPI_Win_", "  rank 1: MPI_Win_"],
}
RARER = {
    (3, "missing_collective 40"): [
        f"  Collective call 41 on MPI_COMM_WORLD, {ALLREDUCE}, was made by ranks 0,2, but not by rank 1.\n"],
    (2, "wrong_communicator"): [
        "receives from rank 0 (rank 1 of the communicator), tag 5, on back\\x1b[2Jwards,",
        "with tag 5 on MPI_COMM_WORLD (4 bytes) has reached rank 1"],
    (2, "requests"): [
        "  rank 0: MPI_Waitall receives from rank 1, tag 1, on unnamed communicator 1 (size 2); "
        "sends 16 bytes to rank 1, tag 2, on MPI_COMM_WORLD, in requests"],
    (2, "other_root"): [
        "  Collective call 1 on MPI_COMM_WORLD differs: rank 0 called MPI_Bcast (root 1, 4 bytes); "
        "rank 1 called MPI_Bcast (root 0, 4 bytes).\n"],
    (3, "other_size"): [
        "rank 0 called MPI_Bcast (root 0, 0 bytes); ranks 1-2 called MPI_Bcast (root 0, 4 bytes)."],
    (3, "other_call"): [
        "rank 0 called MPI_Reduce (root 0, 4 bytes); ranks 1-2 called MPI_Bcast (root 0, 4 bytes)."],
    (1, "cycle"): ["  Cycle: rank 0 -> rank 0\n"],
    (19, "cycle"): ["rank 14 -> 3 more -> rank 18 -> rank 0\n",
                    "  ranks 16-18: MPI_Recv receives from ranks 0,17-18, tag 7,"],
    (3, "wildcards"): ["  rank 2: MPI_Recv receives from any rank, any tag, on MPI_COMM_WORLD,"],
    (2, "threads_all_wait"): [f"from rank 1, tag {tag}, on MPI_COMM_WORLD, {RECEIVE}" for tag in (7, 8)],
    (1, "with_child"): ["  Cycle: rank 0 -> rank 0 of the spawned '", "tag 9, on MPI_COMM_PARENT"],
}


def together(play, cases):
    """These jobs sleep for most of their time, so they run at once."""
    with ThreadPoolExecutor(len(cases)) as pool:
        return dict(zip(cases, pool.map(play, cases)))


def check(explanations, expected):
    for case, text in explanations.items():
        assert text.startswith("hawser: deadlock: ") and text.count("hawser: deadlock") == 1, (case, text)
        assert "More: hawser explain deadlock\n" in text, (case, text)
        for part in expected[case]:
            assert part in re.sub(r"(?m)^(  rank \d+) on h\d:", r"\1:", text), (case, part, text)


def test_deadlocks_are_explained_on_one_host(scenes):
    def play(case):
        return support.mpirun(case[0], *ENDING, scenes, *case[1].split(), status=1).stderr
    check(together(play, COMMON | RARER), COMMON | RARER)


def test_deadlocks_are_explained_on_two_hosts(scenes):
    with cluster() as net:
        def play(case):
            return net.mpirun("--host", "h0:2,h1:2", "--map-by", "node", "-n", case[0], *ENDING,
                              scenes, case[1], status=1).stderr
        explanations = together(play, COMMON)
    check(explanations, COMMON)
    assert "  rank 1 on h1: MPI_Recv" in explanations[2, "wrong_tag"]


def test_a_deadlocked_job_is_left_running_and_explained_once(scenes):
    with support.started(support.MPIRUN, "-n", 2, scenes, "cycle") as job:
        assert "The job is left running" in read_until(job.stderr, "hawser explain deadlock\n")
        time.sleep(2.5)
        assert job.poll() is None
        job.terminate()
        assert "deadlock" not in job.communicate(timeout=60)[1]


def test_without_symbols_the_place_is_an_address(scenes, tmp_path):
    support.run("strip", scenes, "-o", tmp_path / "bare")
    assert re.search(r"tag 7, on MPI_COMM_WORLD, in bare\+0x[0-9a-f]+\n",
                     support.mpirun(2, *ENDING, tmp_path / "bare", "cycle", status=1).stderr)


@pytest.mark.parametrize("scene, finding", [
    ("all_are_roots", "differs: rank 0 called MPI_Bcast (root 0, 4 bytes); "
                      "rank 1 called MPI_Bcast (root 1, 4 bytes)."),
    ("lone_broadcast", "MPI_Bcast (root 0, 4 bytes), was made by rank 0, but not by rank 1.")])
def test_collectives_that_differ_without_hanging_are_named_at_the_end(scenes, scene, finding):
    said = support.mpirun(2, scenes, scene).stderr
    assert finding in said and "hawser explain collective-mismatch" in said


def test_no_alarm_for_ranks_that_can_still_go_on(scenes):
    def play(case):
        transports, scene = case
        return support.mpirun(2, *ENDING, scenes, scene, 4,
                              env={"HAWSER_TRANSPORTS": transports, "HAWSER_INTERFACES": "lo"}).stderr
    cases = [(transports, scene) for transports in ("shm", "tcp")
             for scene in ("one_computes", "threads_send_late", "slow_operation")]
    assert together(play, cases) == dict.fromkeys(cases, "")


def test_no_alarm_while_a_message_is_held_up_in_the_network(scenes):
    """The ranks use one rail, so the launcher still hears them all over the other."""
    with cluster(rails=2) as net, net.started(support.MPIRUN, "--host", "h0,h1", *ENDING, "sh", "-c",
                                              f'HAWSER_INTERFACES=rail1 exec "{scenes}" on_cue',
                                              stdin=subprocess.PIPE) as job:
        read_until(job.stdout, "ready\n")
        net.rail("blackhole", "h1", 1)
        job.stdin.write("go\n")
        job.stdin.flush()
        time.sleep(5)
        assert job.poll() is None
        net.rail("heal", "h1", 1)
        said = job.communicate(timeout=90)[1]
    assert job.returncode == 0 and "deadlock" not in said, said


@pytest.mark.slow
def test_a_job_with_one_rank_computing_for_a_minute_prints_nothing(scenes):
    with cluster() as net:
        runs = together(lambda hosts: net.mpirun("--host", hosts, "-n", 3, scenes, "one_computes", 60),
                        ["h0:3", "h0:2,h1"])
    assert [run.stdout + run.stderr for run in runs.values()] == ["", ""]
