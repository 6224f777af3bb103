"""Programs built with each ABI's own header and library run on Hawser."""
import pytest

from faces import HERE, LIBRARIES, compiler_of
from support import MPIRUN, ROOT, mpirun, run

HARNESS = ROOT / "tests/mpi"
PLACEMENTS = {"pie": ["-fPIE", "-pie"], "fixed": ["-fno-pie", "-no-pie"]}


@pytest.fixture(scope="module")
def suite(tmp_path_factory):
    """Builds the suite for a face, once. Every symbol is bound at the start, as some programs ask."""
    folder = tmp_path_factory.mktemp("translation")

    def built(face, placement):
        output = folder / f"{face}_{placement}"
        if not output.exists():
            run(compiler_of(face), *PLACEMENTS[placement], "-Wl,-z,now", "-DOMPI_OMIT_MPI1_COMPAT_DECLS=0",
                f"-I{HARNESS}", HARNESS / "harness.c", *sorted(HERE.glob("translation/*.c")), "-o", output)
        return output

    return built


@pytest.mark.parametrize("placement", PLACEMENTS)
@pytest.mark.parametrize("face", LIBRARIES)
def test_every_kind_of_value_is_translated(face, placement, suite):
    assert "this_is_hawser" in mpirun(3, suite(face, placement)).stdout


def test_ranks_of_one_job_may_have_different_faces(suite):
    programs = [word for face in LIBRARIES for word in (":", "-n", 1, suite(face, "pie"), "messages_")]
    assert "messages_" in run(MPIRUN, *programs[1:]).stdout


@pytest.mark.slow
def test_collectives_suite_passes_with_mpichs_header(tmp_path):
    """Reaches the _c forms and every array argument. Open MPI 4's header lacks too many of them."""
    run(compiler_of("mpich"), f"-I{HARNESS}", HARNESS / "harness.c", *sorted(HARNESS.glob("coll/*.c")),
        "-o", tmp_path / "suite", "-lm", "-pthread")
    assert "ok " in mpirun(3, tmp_path / "suite").stdout
