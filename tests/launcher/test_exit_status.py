import pytest
from launching import RANK, assert_one_line, lines
from support import MPIRUN, mpirun, run


@pytest.mark.parametrize("deed, status, why", [
    ("exit=3", 3, "exited with status 3"),
    ("exit=0", 1, "without calling MPI_Finalize"),
    ("abort=7", 7, "MPI_Abort"),
    ("abort=256", 1, "MPI_Abort"),
    ("abort=-1", 255, "MPI_Abort"),
    ("abort=0", 0, "MPI_Abort"),
    ("crash", 139, "SIGSEGV"),
])
def test_failing_rank_ends_the_job_and_is_named(actor, deed, status, why):
    result = mpirun(5, actor, "print=last words\n", "barrier", f"3:{deed}", "barrier", status=status)
    assert result.stdout == "last words\n" * 5
    assert_one_line(result.stderr, "rank 3 ", why)


def test_unfinished_line_survives_an_abort(actor):
    assert mpirun(3, actor, "1:print=oh", "1:abort=2", "barrier", status=2).stdout == "oh"


@pytest.mark.parametrize("code, status", [(7, 7), (256, 1), (-1, 255)])
def test_job_of_one_aborts_alike(actor, code, status):
    result = run(actor, "print=oh", f"abort={code}", status=status)
    assert result.stdout == "oh"
    assert_one_line(result.stderr, "rank 0 ", "MPI_Abort")


def test_failure_after_finalize_lets_the_others_finish(actor):
    result = mpirun(3, actor, "finalize", "1:exit=5", "sleep=300", "print=done\n", status=5)
    assert lines(result) == ["done", "done"]
    assert_one_line(result.stderr, "rank 1 exited with status 5")


def test_failure_of_a_program_that_is_not_mpi_ends_the_job():
    result = mpirun(3, "sh", "-c", f"[ {RANK} = 2 ] && exit 9; exec sleep 600", status=9)
    assert_one_line(result.stderr, "rank 2 exited with status 9")


@pytest.mark.parametrize("before_joining, before_leaving", [(0, 0.2), (0.2, 0)])
def test_rank_that_never_joins_does_not_hang_the_job(actor, before_joining, before_leaving):
    result = mpirun(2, "sh", "-c", f'sleep {before_joining}; exec "$0" barrier', actor, ":",
                    "sleep", before_leaving, status=1)
    assert_one_line(result.stderr, "rank 2 exited without calling MPI_Init")


def test_script_passes_on_its_programs_status(actor):
    result = mpirun(3, "sh", "-c", '"$0" 1:exit=6 barrier; exit $?', actor, status=6)
    assert_one_line(result.stderr, "rank 1 exited with status 6")


@pytest.mark.parametrize("afterwards", ["true", "sleep 600", '"$0" report'])
def test_script_cannot_hide_its_programs_death(actor, afterwards):
    result = run(MPIRUN, actor, "barrier", ":", "sh", "-c", f'"$0" exit=6; {afterwards}', actor, status=1)
    assert result.stdout == ""
    assert_one_line(result.stderr, "rank 1 exited without calling MPI_Finalize")
