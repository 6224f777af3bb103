"""Every procedure of spec/, in each of its forms, is called by one of the project's C tests."""
import re

from faces import HERE, LIBRARIES, compiler_of, forms_of
from support import MPICC, ROOT, run


def imported_by(compiler, sources, folder):
    """Asks the object files, so a name in a comment or in code that the compiler drops does not count."""
    names = set()
    for source in sources:
        run(compiler, "-c", "-w", "-DOMPI_OMIT_MPI1_COMPAT_DECLS=0", f"-I{ROOT}/tests/mpi", source,
            "-o", folder / "test.o")
        names.update(re.findall(r"\bMPIX?_\w+", run("nm", "--undefined-only", folder / "test.o").stdout))
    return names


def test_every_procedure_is_called(tmp_path):
    translation = set(HERE.glob("translation/*.c"))
    standard = {path for path in ROOT.glob("tests/**/*.c") if "MPI_" in path.read_text()} - translation
    called = imported_by(MPICC, standard, tmp_path)
    for face in ("mpich", "openmpi"):
        called |= imported_by(compiler_of(face), translation, tmp_path)
    missing = sorted({form.name for face in LIBRARIES for form in forms_of(face)} - called)
    assert not missing, f"no test calls these {len(missing)}: {' '.join(missing)}"
