"""mpirun --check names each kind of mistake with its lines, and says nothing of its correct twin."""
import json
import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from cluster import cluster
from support import BUILD, SANITIZED, compiled, mpirun, run

SOURCE = Path(__file__).with_name("cases.c")
# By case: the finding's id, and words that only the right cause has.
GOES_ON = {
    "message_type": ("type-mismatch", "element 0 is sent as MPI_INT and received as MPI_FLOAT"),
    "probed_type": ("type-mismatch", "sent as MPI_FLOAT and received as MPI_INT"),
    "derived_type": ("type-mismatch", "element 2 is sent as MPI_DOUBLE and received as MPI_LONG"),
    "type_name": ("type-alias", "sent as MPI_LONG and received as MPI_LONG_LONG"),
    "operation": ("collective-mismatch", "rank 2: MPI_Allreduce has MPI_MAX"),
    "root": ("collective-mismatch", "rank 2: MPI_Bcast has root 1"),
    "block_type": ("type-mismatch", "rank 1: MPI_Gatherv expects 1 MPI_INT from rank 2"),
    "bridge_type": ("type-mismatch", "rank 0: MPI_Bcast expects 1 MPI_FLOAT from rank 2"),
    "changed_send": ("buffer-changed", "MPI_Wait completes it"),
    "overlap": ("buffer-overlap", "still pending"),
    "lost_data": ("buffer-overlap", "two messages that differ"),
    "same_data": ("shared-buffer", "no difference was seen"),
    "early_ready": ("early-ready-send", "MPI_Rsend sends 1 MPI_INT to rank 1"),
    "lost_request": ("lost-request", "MPI_Ibarrier"),
    "unreceived": ("unreceived-message", "to rank 2, tag 77, on MPI_COMM_WORLD"),
    "open_file": ("left-open", "1 file was never closed"),
    "leak": ("leak", "1 communicator was never freed"),
    "unfenced": ("open-epoch", "no fence has completed"),
    "no_put": ("false-assertion", "MPI_MODE_NOPUT"),
    "changed_get": ("buffer-changed", "MPI_Get writes origin_addr"),
    "fence_race": ("rma-race", "MPI_Get reads bytes 12 to 15"),
    "atomic_race": ("rma-race", "as 1 MPI_FLOAT"),
    "start_race": ("rma-race", "conflict at byte 8"),
    "passive_race": ("rma-race", "rank 2: MPI_Put writes bytes 0 to 3"),
    "own_race": ("rma-race", "MPI_Get reads bytes 0 to 3"),
}
# A sanitizer has an allocator and stack frames of its own, and ends the job at the first of these.
MEMORY = {} if SANITIZED else {
    "stack_overrun": ("buffer-overrun", "recvbuf needs 20 bytes, but the variable `local` has room for 16"),
    "static_overrun": ("buffer-overrun", "needs 36 bytes, but the variable `table` has room for 32"),
    "heap_overrun": ("buffer-overrun", "needs 432 bytes, but its heap block has room for 408"),
    "mapped_overrun": ("buffer-overrun", "needs 75497472 bytes, but its heap block"),
    "member_type": ("buffer-type", "MPI_LONG at byte 8 of the variable `record`, which holds `double`"),
    "freed_window": ("dead-buffer", "a window's memory was freed"),
}
HIDDEN = {
    "ring_of_sends": ("hidden-deadlock", "Cycle: rank 0 -> rank 1 -> rank 2"),
    "early_return": ("hidden-deadlock", "rank 0: MPI_Bcast waits for rank 1"),
}
ENDS = {
    "count": ("collective-mismatch", "rank 2: MPI_Bcast expects 2 MPI_INT"),
    "wrong_tag": ("deadlock", "tag 1 on MPI_COMM_WORLD (0 bytes) has reached rank 1"),
}
ALL = GOES_ON | MEMORY | HIDDEN | ENDS
WARNINGS = {"type-alias", "shared-buffer", "leak"}
slow = pytest.mark.slow


@pytest.fixture(scope="module")
def cases(tmp_path_factory):
    return compiled(SOURCE, tmp_path_factory.mktemp("check"), "-O0", "-g", "-w")


def lines_of(case):
    mark = "receive_one" if case in MEMORY and case != "freed_window" else case
    source = SOURCE.read_text().splitlines()
    # A call that takes two lines is marked on the second.
    lines = [number - source[number - 2].endswith(",") for number, line in enumerate(source, 1)
             if line.endswith(f"// {mark}")]
    assert lines, case
    return lines


def findings_in(said):
    return re.findall(r"(?m)^hawser: (?:error|warning): .* \[(\S+)\]\n((?:  .*\n)+)", said)


def assert_named(case, said):
    name, words = ALL[case]
    lines = [f"cases.c:{line}\n" for line in lines_of(case)]
    whole = re.findall(rf"(?m)^hawser: \w+: .* \[{name}\]\n(?:  .*\n)+", said)
    matching = [each for each in whole if all(line in each for line in lines)]
    assert len(matching) == 1 and words in matching[0] and "  Fix: " in matching[0], (case, said)


def check_alone(program, names, *options):
    with ThreadPoolExecutor(3) as pool:
        command = ["--check", *options, program, "wrong"]
        jobs = pool.map(lambda case: mpirun(3, *command, case, status=None), names)
        for case, job in zip(names, jobs):
            assert_named(case, job.stderr)
            assert len(findings_in(job.stderr)) == 1, (case, job.stderr)
            assert (job.returncode == 0) == (ALL[case][0] in WARNINGS), (case, job.stderr)
            assert case in ENDS or job.stdout == "ran 1\n", (case, job.stdout)


@pytest.mark.parametrize("ranks, transports", [(3, "shm"), (3, "tcp"), pytest.param(5, "ofi", marks=slow),
                                               pytest.param(7, "shm", marks=slow)])
def test_mistakes_are_each_said_once_and_their_twins_never(cases, ranks, transports):
    options = ["--check", "--set", f"transports={transports}"]
    job = mpirun(ranks, *options, cases, "correct", *ALL, "bad_rank")
    assert (job.stdout, job.stderr) == (f"ran {len(ALL) + 1}\n", "")

    job = mpirun(ranks, *options, cases, "wrong", *GOES_ON, status=1)
    for case in GOES_ON:
        assert_named(case, job.stderr)
    assert job.stdout == f"ran {len(GOES_ON)}\n"
    assert job.stderr.endswith(f"hawser: the check found {len(GOES_ON) - 3} errors and 3 warnings\n")


def test_buffers_are_compared_with_their_memory_and_a_leak_does_not_fail(cases):
    check_alone(cases, [*MEMORY, "leak"])


@pytest.mark.parametrize("transports", ["shm", pytest.param("tcp", marks=slow)])
def test_deadlocks_are_told_apart_and_a_mismatch_comes_before_its_error(cases, transports):
    check_alone(cases, [*HIDDEN, *ENDS], "--set", f"transports={transports}")


@slow
def test_findings_join_the_lines_of_ranks_on_two_hosts(cases):
    names = [*GOES_ON, "ring_of_sends"]
    with cluster() as net:
        command = ["--host", "h0:1,h1:2", "-n", 3, "--check", cases]
        assert net.mpirun(*command, "correct", *names).stderr == ""
        said = net.mpirun(*command, "wrong", *names, status=1).stderr
    for case in names:
        assert_named(case, said)


@slow
def test_an_optimised_program_has_no_false_alarm(tmp_path):
    program = compiled(SOURCE, tmp_path, "-O2", "-g", "-w")
    assert mpirun(3, "--check", program, "correct", *ALL).stderr == ""
    if MEMORY:
        assert MEMORY["stack_overrun"][1] in mpirun(3, "--check", program, "wrong", "stack_overrun",
                                                    status=1).stderr


def test_what_a_face_tolerates_is_a_finding(tmp_path):
    program = compiled(SOURCE, tmp_path, "--abi=openmpi", "-O0", "-g", "-w")
    assert mpirun(3, program, "wrong", "aliased").stderr == ""
    assert mpirun(3, "--check", program, "correct", "aliased", *GOES_ON).stderr == ""
    [(name, lines)] = findings_in(mpirun(3, "--check", program, "wrong", "aliased", status=1).stderr)
    assert name == "nonstandard-call" and f"cases.c:{lines_of('aliased')[0]}\n" in lines
    assert "The same lines did so on ranks " in lines


@pytest.mark.skipif(SANITIZED, reason="the sanitizer reports the overrun first")
def test_fortran_has_its_lines_and_variables(tmp_path):
    program = compiled(SOURCE.with_name("overrun.f90"), tmp_path, "-O0", "-g", compiler=BUILD / "bin/mpifort")
    assert mpirun(1, "--check", program).stderr == ""
    said = mpirun(1, "--check", program, "wrong", status=1).stderr
    assert "the variable `received` has room for 16" in said and "overrun.f90:17\n" in said


def test_findings_are_written_as_sarif_and_into_the_report(cases, tmp_path):
    sarif, page = tmp_path / "found.sarif", tmp_path / "report.html"
    mpirun(3, f"--check={sarif}", "--report", page, cases, "wrong", "message_type", "bad_rank", status=None,
           cwd=SOURCE.parent.parent)
    results = {each["ruleId"]: each for each in json.loads(sarif.read_text())["runs"][0]["results"]}
    assert set(results) == {"type-mismatch", "failed-call"}
    mismatch = results["type-mismatch"]
    places = [each["physicalLocation"] for each in mismatch["locations"] + mismatch["relatedLocations"]]
    assert [(each["artifactLocation"]["uri"], each["region"]["startLine"]) for each in places] == [
        ("check/cases.c", line) for line in lines_of("message_type")]
    assert "received as MPI_FLOAT" in page.read_text()

    mpirun(3, f"--check={sarif}", cases, "correct", "message_type")
    assert json.loads(sarif.read_text())["runs"][0]["results"] == []
    assert "--check cannot write" in mpirun(1, f"--check={tmp_path}/no/file", cases, status=None).stderr


def test_a_process_without_mpirun_reports_and_fails_by_itself(cases):
    job = run(cases, "wrong", "lost_request", env={"HAWSER_CHECK": "1"}, status=1)
    assert_named("lost_request", job.stderr)
    assert job.stdout == "ran 1\n"


def test_without_the_check_a_fatal_error_has_its_line(cases):
    said = mpirun(3, cases, "wrong", "bad_rank", status=None).stderr
    assert said.endswith(f"(MPI_ERR_RANK)\n  Called in bad_rank at cases.c:{lines_of('bad_rank')[0]}\n")


def test_without_the_check_finalize_names_unreceived_messages(cases):
    said = mpirun(3, cases, "wrong", "unreceived").stderr
    assert "messages on MPI_COMM_WORLD were never received; the first has tag 77 and 4 bytes" in said
    assert mpirun(3, cases, "correct", "unreceived").stderr == ""


@slow
def test_memory_does_not_grow_with_a_run(cases):
    job = mpirun(3, "--check", cases, "correct", "long_run", timeout=600)
    grown = [int(kib) for kib in re.findall(r"grew (\d+)", job.stdout)]
    assert job.stderr == "" and len(grown) == 3 and max(grown) < 1024, job


@slow
@pytest.mark.parametrize("suite", ["comm", "datatype", "ft", "io", "partitioned", "session", "threads",
                                   "tools"])
def test_suites_that_provoke_no_mismatch_have_no_finding(suite):
    assert mpirun(3, "--check", BUILD / f"tests/mpi_{suite}", timeout=300).stderr == ""
