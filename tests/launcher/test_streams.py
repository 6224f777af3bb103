import random
import subprocess

import pytest
from launching import PYTHON, RANK, assert_one_line, lines, read_until
from support import MPIRUN, mpirun, run, started

# Writes each line in pieces of seeded random lengths, to output and error in turn.
LONG_LINES = """
import os, random
rank = int(os.environ["HAWSER_JOB_RANK"])
random.seed(rank)
for number in range(40):
    rest = b"%d %d %s\\n" % (rank, number, bytes([97 + rank]) * 10240)
    while rest:
        rest = rest[os.write(1 + number % 2, rest[:random.randint(1, 5000)]):]
"""


@pytest.mark.parametrize("tagged", [False, True])
@pytest.mark.parametrize("merged", [False, True])
def test_long_lines_of_sixteen_ranks_stay_whole_and_in_order(tagged, merged):
    result = mpirun(16, *["--tag-output"] * tagged, PYTHON, "-S", "-c", LONG_LINES,
                    stderr=subprocess.STDOUT if merged else subprocess.PIPE)
    streams = [(result.stdout, range(40))] if merged else [(result.stdout, range(0, 40, 2)),
                                                           (result.stderr, range(1, 40, 2))]
    for text, numbers in streams:
        by_rank = sorted(text.splitlines(), key=lambda line: line[-1])
        assert by_rank == [f"[{rank}] " * tagged + f"{rank} {number} {chr(97 + rank) * 10240}"
                           for rank in range(16) for number in numbers]


def test_lines_written_in_two_halves_stay_whole():
    result = mpirun(5, "sh", "-c", f"printf 'start %s ' {RANK}; sleep 0.3; echo end {RANK}")
    assert lines(result) == [f"start {rank} end {rank}" for rank in range(5)]


def test_unfinished_last_lines_are_kept_apart():
    assert lines(mpirun(3, "sh", "-c", f"printf {RANK}")) == ["0", "1", "2"]


def test_prompt_shows_before_its_answer():
    with started(MPIRUN, "--tag-output", "sh", "-c", "printf 'name? '; read name; echo hello $name",
                 stdin=subprocess.PIPE) as job:
        assert read_until(job.stdout.fileno(), "? ") == "[0] name? "
        assert job.communicate("you\n", 30) == ("hello you\n", "")


def test_waiting_prompt_does_not_hold_back_other_ranks(tmp_path):
    with started(MPIRUN, "sh", "-c", "printf 'name? '; read name", ":",
                 "sh", "-c", "until [ -e go ]; do sleep 0.02; done; echo news",
                 stdin=subprocess.PIPE, cwd=tmp_path) as job:
        read_until(job.stdout.fileno(), "name? ")
        (tmp_path / "go").touch()
        assert read_until(job.stdout.fileno(), "news\n") == "\nnews\n"
        job.communicate("\n", 30)


def test_ten_mebibytes_pass_through_rank_zero_unchanged():
    data = random.Random(1).randbytes(10 << 20)
    assert mpirun(3, "cat", input=data, text=False).stdout == data


def test_only_rank_zero_has_input():
    assert lines(mpirun(3, "sh", "-c", f"echo {RANK} $(wc -c)", input="12345")) == ["0 5", "1 0", "2 0"]


def test_unread_input_does_not_keep_the_job():
    assert run("sh", "-c", 'yes | "$0" -n 2 head -1', MPIRUN).stdout == "y\n"


def test_job_ends_quietly_when_its_reader_has_had_enough():
    result = run("bash", "-c", '"$0" -n 4 yes | head -1; echo "${PIPESTATUS[0]}"', MPIRUN)
    assert (result.stdout, result.stderr) == ("y\n141\n", "")


def test_output_that_cannot_be_written_is_a_failure():
    with open("/dev/full", "w") as full:
        assert_one_line(mpirun(2, "yes", stdout=full, status=1).stderr, "No space left")


def test_stalled_reader_neither_fills_memory_nor_defeats_the_timeout():
    with started(MPIRUN, "-n", 2, "--timeout", 1, "yes", memory=64 << 20) as job:
        assert job.wait(30) == 124
        assert_one_line(job.stderr.read(), "--timeout")


def test_slow_reader_gets_everything():
    result = run("sh", "-c", '"$0" -n 3 seq 500000 | { sleep 1.5; wc -l; }', MPIRUN)
    assert result.stdout == "1500000\n"


def test_filter_that_outlasts_its_rank_is_heard():
    assert mpirun(1, "bash", "-c", "echo words > >(sleep 0.1; cat)").stdout == "words\n"


def test_closed_standard_streams_are_harmless(tmp_path):
    run("sh", "-c", '"$0" -n 2 sh -c "cat; echo out; echo ran >> log" <&- >&- 2>&-', MPIRUN, cwd=tmp_path)
    assert (tmp_path / "log").read_text() == "ran\nran\n"
