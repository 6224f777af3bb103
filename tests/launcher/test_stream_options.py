"""Prefixes, files of output, merged streams, and who gets standard input."""
import re
import socket
import time

import pytest
from launching import RANK, assert_one_line, lines
from support import MPIRUN, mpirun, run

BOTH = ["sh", "-c", f"echo out {RANK}; echo err {RANK} >&2"]


def files_in(folder):
    return {str(path.relative_to(folder)): path.read_text() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("words, line", [
    (["--output", "tag"], r"\[0\] a"), (["-l"], r"\[0\] a"),
    (["-prepend-pattern", "%h/%p/%g/%r 100%% {}:"], re.escape(f"{socket.gethostname()}/0/0/0 100% {{}}:a")),
    (["-prepend-pattern", "%t "], r"\d+\.\d{6} a"),
])
def test_prefix(words, line):
    assert re.fullmatch(f"({line}\n){{2}}", run(MPIRUN, *words, "printf", "a\na\n").stdout)


@pytest.mark.parametrize("words",
                         ["--timestamp-output -l", "--output tag,timestamp", "-l -prepend-timestamp"])
def test_timestamp_is_the_time_of_day(words):
    before = int(time.time())
    stamp = re.fullmatch(r"\[(.*)\.\d{3}\] \[0\] a\n", run(MPIRUN, *words.split(), "echo", "a").stdout)[1]
    assert before <= time.mktime(time.strptime(stamp, "%Y-%m-%d %H:%M:%S")) <= time.time()


@pytest.mark.parametrize("words, output, error, copied", [
    ("--output-filename 50%r", "50%r/1/rank.{:02}/stdout", "50%r/1/rank.{:02}/stderr", True),
    ("--output-filename a:b:nojobid,nocopy", "a:b/rank.{:02}/stdout", "a:b/rank.{:02}/stderr", False),
    ("--output dir=d:nocopy", "d/1/rank.{:02}/stdout", "d/1/rank.{:02}/stderr", False),
    ("--output dir=d:nojobid,nocopy", "d/rank.{:02}/stdout", "d/rank.{:02}/stderr", False),
    ("--output file=f", "f.1.{:02}.out", "f.1.{:02}.err", True),
    ("-outfile-pattern o.%r -errfile-pattern e/%r", "o.{}", "e/{}", False),
])
def test_each_rank_has_its_files(tmp_path, words, output, error, copied):
    for _ in range(2):  # The second run replaces what the first wrote.
        result = mpirun(11, *words.split(), *BOTH, cwd=tmp_path)
    assert files_in(tmp_path) == {name.format(rank): f"{word} {rank}\n" for rank in range(11)
                                  for name, word in [(output, "out"), (error, "err")]}
    assert (result.stdout.count("out"), result.stderr.count("err")) == ((11, 11) if copied else (0, 0))


def test_ranks_share_a_file_in_whole_lines_and_leave_the_other_stream(tmp_path):
    script = f'"$0" -n 3 -outfile-pattern all.%p sh -c \'seq -f "{RANK} %g" 20000; echo err >&2\' 2>&1'
    assert run("sh", "-c", script, MPIRUN, cwd=tmp_path).stdout == "err\n" * 3
    assert sorted((tmp_path / "all.0").read_text().splitlines()) == \
        sorted(f"{rank} {number + 1}" for rank in range(3) for number in range(20000))


def test_file_that_cannot_be_written_stops_the_job(tmp_path):
    (tmp_path / "plain").touch()
    refused = run(MPIRUN, "-outfile-pattern", "plain/%r", "touch", "ran", cwd=tmp_path, status=1)
    assert_one_line(refused.stderr, "'plain/0'", "Not a directory")
    assert not (tmp_path / "ran").exists()
    assert_one_line(run(MPIRUN, "-outfile-pattern", "/dev/full", "echo", "a", status=1).stderr, "No space")


@pytest.mark.parametrize("words", ["--merge-stderr-to-stdout", "--output merge"])
def test_merged_streams_keep_their_order_and_leave_mpiruns_own(words):
    result = run(MPIRUN, *words.split(), "sh", "-c", "echo a; echo b >&2; echo c; exit 3", status=3)
    assert result.stdout == "a\nb\nc\n"
    assert_one_line(result.stderr, "rank 0")


@pytest.mark.parametrize("words, readers", [
    ("--stdin 3", {3}), ("--stdin none", set()), ("--stdin all", {0, 1, 2, 3, 4}), ("-s 0,2-3", {0, 2, 3})])
def test_input_goes_to_the_ranks_that_are_named(words, readers):
    result = mpirun(5, *words.split(), "sh", "-c", f"echo {RANK} $(wc -c)", input="x" * 300_000)
    assert lines(result) == [f"{rank} {300_000 * (rank in readers)}" for rank in range(5)]


def test_rank_that_closes_its_input_holds_up_no_other():
    result = mpirun(3, "-s", "all", "sh", "-c", f"[ {RANK} = 1 ] || wc -c", input="x" * 300_000)
    assert lines(result) == ["300000"] * 2


@pytest.mark.parametrize("words, complaint", [
    ("--stdin 1", "the job has 1 rank"), ("-s 3-1", "as in 0,2-4"),
    ("-prepend-pattern 5%", "a % comes before"),
    ("-outfile-pattern %q", "a % comes before"), ("--output colour", "no form 'colour'"),
    ("--output dir=", "a path")])
def test_bad_value_is_named(words, complaint):
    assert_one_line(run(MPIRUN, *words.split(), "true", status=2).stderr, complaint)
