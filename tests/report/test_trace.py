"""mpirun --trace."""
import collections
import re

import pytest
from profiles import AWKWARD, AWKWARD_SHOWN, Trace, calls_of, data_of, end_of

from support import BUILD, mpirun

WORLD = {"communicator": "MPI_COMM_WORLD"}


def test_calls_have_their_peer_tag_bytes_and_communicator(scenes, timeline):
    done = mpirun(3, "--trace", timeline, scenes, "traffic")
    trace = Trace(timeline)
    assert done.stderr == "" and trace.about["missing"] == [] and trace.instants == []
    assert [trace.processes[pid].split(" (")[0] for pid in (1, 2, 3)] == ["rank 0", "rank 1", "rank 2"]
    (send,), (receive,) = trace.calls(0, "MPI_Send"), trace.calls(2, "MPI_Recv")
    assert send["args"] == {"peer": 2, "tag": 9, "bytes": 50000} | WORLD
    assert receive["args"] == {"peer": 0, "tag": 9, "bytes": 50000} | WORLD
    assert send["ts"] < end_of(receive)
    assert [call["args"] for call in trace.calls(1, "MPI_Sendrecv")] == 7 * [
        {"peer": 0, "tag": 5, "bytes": 100} | WORLD]
    assert len(trace.calls(1, "MPI_Bcast")) == 200
    assert trace.calls(1, "MPI_Bcast")[-1]["args"] == {"bytes": 2000} | WORLD
    assert trace.calls(2, "MPI_Put")[0]["args"] == {"peer": 0, "bytes": 300}
    assert list(timeline.parent.iterdir()) == [timeline]


def test_failed_polls_are_merged_and_all_counted(scenes, timeline):
    mpirun(1, "--trace", timeline, scenes, "polls", 1000000)
    runs = Trace(timeline).calls(0, "polling")
    assert len(runs) < 1000 and sum(run["args"]["polls"] for run in runs) == 1000000
    assert {run["args"]["call"] for run in runs} == {"MPI_Iprobe"}


def test_every_poll_that_succeeds_is_there(scenes, timeline):
    mpirun(2, "--trace", timeline, scenes, "slow", "polling", 0, 100)
    trace = Trace(timeline)
    assert [call["args"] for call in trace.calls(1, "MPI_Irecv")] == 20 * [{"peer": 0, "tag": 0} | WORLD]
    assert [call["args"] for call in trace.calls(1, "MPI_Test")] == 20 * [
        {"peer": 0, "tag": 0, "bytes": 8} | WORLD]


def test_each_thread_has_a_track(scenes, timeline):
    mpirun(2, "--trace", timeline, scenes, "threads")
    trace = Trace(timeline)
    sends = trace.calls(0, "MPI_Send")
    assert len(trace.threads) == 8 and len(sends) == 150
    pairs = {(call["tid"], call["args"]["tag"]) for call in sends}
    assert len(pairs) == len(dict(pairs)) == 3


def test_what_is_past_the_limit_is_counted_aloud(scenes, timeline):
    done = mpirun(2, "--trace", timeline, "--set", "trace_limit=10000", scenes, "ring", 6000)
    trace = Trace(timeline)
    assert len(trace.slices) == 10000
    assert done.stderr == f"hawser: {trace.about['missing'][0]}\n"
    assert "leaves out the last 2006 events" in done.stderr  # Three calls a rank are not the ring's.
    assert [each["name"] for each in trace.instants] == 2 * ["trace_limit reached"]


def test_a_dead_job_shows_the_calls_that_never_returned(scenes, timeline):
    done = mpirun(3, "--trace", timeline, scenes, "wrong", "die", status=9, env={"HAWSER_NO_SUCH": "1"})
    trace = Trace(timeline)
    assert "may lack the last calls of 3 ranks" in done.stderr
    assert [call["args"] for call in trace.calls(2, "MPI_Recv")] == [{"unfinished": True}]
    names = sorted(each["name"] for each in trace.instants)
    assert names == ["failure"] + 3 * ["last heard from"] + 3 * ["unknown-setting"]


def test_spawned_ranks_have_tracks(scenes, timeline):
    mpirun(3, "--trace", timeline, scenes, "spawn")
    trace = Trace(timeline)
    assert trace.processes[5].startswith("rank 1 of spawned job 1 (")
    assert trace.calls(2, "MPI_Send")[0]["args"]["peer"] == "rank 1 of spawned job 1"
    assert trace.calls(4, "MPI_Recv")[0]["args"]["peer"] == 2


def test_names_stay_text(scenes, timeline):
    mpirun(2, "--trace", timeline, scenes, "name", AWKWARD)
    trace = Trace(timeline)
    assert trace.calls(1, "MPI_Barrier")[0]["args"]["communicator"] == AWKWARD_SHOWN
    assert trace.about["command"].endswith(AWKWARD_SHOWN)


@pytest.mark.parametrize("area, part", [("coll", ""), ("comm", "callback"), ("rma", "")])
def test_suites_pass_while_recorded_and_both_files_count_alike(page, timeline, area, part):
    """Their callbacks make calls within calls."""
    mpirun(3, "--report", page, "--trace", timeline, BUILD / f"tests/mpi_{area}", part)
    slices = Trace(timeline).slices
    traced = collections.Counter(each["name"] for each in slices)
    counted = {name: call["calls"] for name, call in calls_of(data_of(page)).items()}
    others = [name for name in counted if not re.search("(?i)test|probe|get_status|parrived", name)]
    assert len(others) > 5 and all(traced[name] == counted[name] for name in others)
    assert sum(counted.values()) == sum(each["args"].get("polls", 1) for each in slices)
