"""The project's own examples."""
import pytest

from support import BUILD, ROOT, compiled, mpirun


@pytest.mark.parametrize("ranks", [1, 4, 7])
@pytest.mark.parametrize("source, wrapper", [("heat.c", "mpicc"), ("heat.f90", "mpifort")])
def test_heat_example(tmp_path, source, wrapper, ranks):
    heat = compiled(ROOT / "examples" / source, tmp_path, "-lm", compiler=BUILD / "bin" / wrapper)
    done = mpirun(ranks, heat)
    assert f"on {ranks} ranks" in done.stdout and done.stdout.endswith(": correct\n")
