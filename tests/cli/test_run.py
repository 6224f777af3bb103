"""`hawser run`. tests/launcher has the substitution itself."""
import pytest
from launching import assert_one_line, built
from support import HAWSER, program, run, started


def test_program_takes_the_process_over_with_its_words_as_typed():
    with started(HAWSER, "run", "sh", "-c", 'printf "%s|" $$ "$@"; exit 7', "sh", "--help", "a b", "") as job:
        assert job.communicate(timeout=30) == (f"{job.pid}|--help|a b||", "")
        assert job.returncode == 7


@pytest.mark.parametrize("face", ["mpich", "openmpi"])
def test_program_of_another_mpi_runs_on_hawser(tmp_path, face):
    version = built(tmp_path / "version", """#include <mpi.h>
        #include <stdio.h>
        int main(void) {
            char text[MPI_MAX_LIBRARY_VERSION_STRING];
            MPI_Init(0, 0);
            MPI_Get_library_version(text, &(int){0});
            puts(text);
            return MPI_Finalize();
        }""", compiler=program(f"mpicc.{face}"))
    assert "Hawser" in run(HAWSER, "run", version).stdout


def test_what_cannot_be_run_is_named(tmp_path):
    script = tmp_path / "script"
    script.write_text("#!/no/such/shell\n")
    assert_one_line(run(HAWSER, "run", status=2).stderr, "no program")
    assert_one_line(run(HAWSER, "run", "no-such-thing", status=127).stderr, "no-such-thing")
    assert_one_line(run(HAWSER, "run", script, status=126).stderr, "not executable")
    script.chmod(0o755)
    assert_one_line(run(HAWSER, "run", script, status=126).stderr, "interpreter")
