"""`hawser ps`, `hawser top` and --timeout show what a job is doing."""
import contextlib
import json
import os
import pty
import re
import signal

import pytest

import support
from cluster import cluster
from support import HAWSER, MPIRUN
from watching import at, eventually, read_until

MIXED = [r"  rank 0, for [\d.]+ s: is outside MPI, after MPI_Barrier\n",
         r"  rank 1, for [\d.]+ s: makes [\d.]+ k? ?calls a second, latest MPI_Iprobe\n",
         r"  ranks 2-4, for [\d.]+ s[^:]*: MPI_Recv receives from rank 0, tag 4, on MPI_COMM_WORLD, "
         rf"in receive at {at('receive')}\n"]


def shows_mixed(text):
    return all(re.search(line, text) for line in MIXED)


def ps(job, *words, **options):
    return support.run(HAWSER, "ps", job.pid, *words, **options).stdout


@contextlib.contextmanager
def running(*command):
    with support.started(MPIRUN, *command) as job:
        try:
            eventually(lambda: ps(job, status=None), bool)
            yield job
        finally:
            job.terminate()
            job.send_signal(signal.SIGCONT)


@pytest.fixture(scope="module")
def mixed(scenes):
    with running("-n", 5, scenes, "mixed", "\033[2J") as job:
        eventually(lambda: ps(job), shows_mixed)
        yield job


def test_ps_lists_the_users_jobs_with_like_ranks_together(mixed, scenes):
    listing = eventually(lambda: support.run(HAWSER, "ps").stdout, shows_mixed)
    assert f"Job {mixed.pid}: {scenes} mixed \\x1b[2J (5 ranks, running for " in listing


def test_ps_as_json(mixed, scenes):
    [job] = json.loads(ps(mixed, "--json"))["jobs"]
    assert (job["pid"], job["command"], job["rails"]) == (mixed.pid, [str(scenes), "mixed", "\033[2J"], [])
    assert [rank["rank"] for rank in job["ranks"]] == [0, 1, 2, 3, 4]
    first, *_, last = job["ranks"]
    assert (first["state"], first["call"], first["waits"]) == ("computing", "MPI_Barrier", [])
    assert last["state"] == "waiting" and 0.5 <= last["seconds"] <= job["seconds"]
    assert last["waits"] == [{"call": "MPI_Recv", "place": f"receive at {at('receive')}", "needs": [
        {"kind": "receive", "peer": 0, "tag": 4, "bytes": 0, "communicator": "MPI_COMM_WORLD"}]}]
    assert os.readlink(f"/proc/{last['pid']}/exe") == str(scenes)


def test_top_redraws_a_terminal(mixed):
    ours, theirs = pty.openpty()
    with open(ours, "rb", buffering=0) as screen, open(theirs, "wb") as terminal:
        support.run(HAWSER, "top", mixed.pid, "-n", 2, stdout=terminal)
        assert read_until(screen, "ranks 2-4").startswith("\033[H\033[2JJob ")
    assert support.run(HAWSER, "top", mixed.pid).stdout.count("Job ") == 1


def test_another_user_gets_no_answer(mixed):
    if os.geteuid() != 0:
        support.missing("only root can act as another user")
    [name] = {line.split("@")[1].strip() for line in open("/proc/net/unix")
              if f"status-0-{mixed.pid}-" in line}
    script = (f"import os, socket; os.setuid(int(os.environ['AS'])); s = socket.socket(socket.AF_UNIX); "
              f"s.connect('\\0{name}'); print(len(s.recv(4)))")
    assert [support.run("/usr/bin/python3", "-c", script, env={"AS": user}).stdout
            for user in ("0", "65534")] == ["4\n", "0\n"]


def test_a_stopped_rank_and_a_program_without_mpi(scenes):
    with running("-n", 1, "sleep", 600) as job:
        [rank] = eventually(lambda: json.loads(ps(job, "--json"))["jobs"][0]["ranks"], bool)
        assert "is not yet past MPI_Init" in ps(job)
        os.kill(rank["pid"], signal.SIGSTOP)
        eventually(lambda: ps(job), lambda text: "is stopped by a signal or a debugger" in text)


@pytest.mark.slow
def test_a_stopped_mpirun_is_listed_all_the_same():
    with running("-n", 1, "sleep", 600) as job:
        job.send_signal(signal.SIGSTOP)
        assert "does not answer" in ps(job)


def test_a_job_that_is_not_there():
    assert "no mpirun of yours has the process id" in support.run(HAWSER, "ps", os.getpid(), status=1).stderr
    assert "not 'mine'" in support.run(HAWSER, "ps", "mine", status=2).stderr


def test_timeout_shows_the_job_before_it_ends_it(scenes):
    """How long ranks take to start is not known, so the limit grows until it has been enough."""
    limits = iter([2, 5, 15, 45])
    said = eventually(
        lambda: support.mpirun(5, "--timeout", next(limits), scenes, "mixed", status=124).stderr, shows_mixed)
    assert "--timeout" in said.splitlines()[-1]


@pytest.mark.slow
def test_rails_show_their_state_and_rate(scenes):
    def rails():
        jobs = json.loads(net.run(HAWSER, "ps", "--json").stdout)["jobs"]
        return {(rail["host"], rail["name"]): rail for job in jobs for rail in job["rails"]}

    def states(seen):
        return [seen.get(("h1", name), {}).get("state") for name in ("rail0", "rail1")]

    def flowing(seen):
        return sum(rail["sent_per_second"] for rail in seen.values()) > 1e5

    with cluster() as net:
        assert "No job of yours" in net.run(HAWSER, "ps").stdout
        with net.started(MPIRUN, "--host", "h0,h1", scenes, "traffic"):
            eventually(rails, lambda seen: states(seen) == ["up", "up"] and flowing(seen))
            net.rail("down", "h1", 1)
            eventually(rails, lambda seen: states(seen) == ["up", "down"] and flowing(seen))
            eventually(lambda: net.run(HAWSER, "ps").stdout,
                       lambda text: re.search(r"  rail rail0 on h1: up, [\d.]+ [kMG]B/s out, ", text))
            [job] = json.loads(net.run(HAWSER, "ps", "--json").stdout)["jobs"]
            net.run("kill", job["pid"])
