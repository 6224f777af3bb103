"""The description against the headers."""
import re

import pytest

from faces import CONSTANTS, LIBRARIES, compiler_of, header_of
from support import MPICC, MPICXX, compiled, mpirun, run

# Debian's MPICH is 4.0, where the description follows 5.0, and its Open MPI mentions some names
# without giving them a value.
NOT_COMPARABLE = {
    "standard": set(),
    "mpich": {"MPI_VERSION", "MPI_INTEGER16"},
    "openmpi": {"MPI_LB", "MPI_UB"},
}


def c_program(folder, body, before=""):
    source = folder / "program.c"
    source.write_text(f"#include <mpi.h>\n#include <stdio.h>\n{before}\nint main(void) {{\n{body}\n}}\n")
    return source


@pytest.mark.parametrize("compiler, language, standard", [
    (MPICC, "c", "c89"), (MPICC, "c", "c17"), (MPICXX, "c++", "c++98"), (MPICXX, "c++", "c++20")])
def test_header_is_strictly_valid(compiler, language, standard):
    uses = "".join(f"(void){constant.name};\n" for constant in CONSTANTS if "standard" in constant.values)
    run(compiler, f"-std={standard}", "-pedantic-errors", "-Wall", "-Wextra", "-Werror", "-fsyntax-only",
        "-x", language, "-", input=f"#include <mpi.h>\n#include <mpi.h>\nvoid use(void) {{\n{uses}}}\n")


@pytest.mark.parametrize("face", LIBRARIES)
def test_constants_have_their_values_in_the_abis_own_header(face, tmp_path):
    declared = set(re.findall(r"\w+", header_of(face))) - NOT_COMPARABLE[face]
    checks = []
    for constant in CONSTANTS:
        value = constant.values.get(face, "").lstrip("*").partition(":")[0]
        if value and (face == "standard" or constant.name in declared):
            cast = "(int)" if value.startswith("0x") else ""
            checks.append(f'if ((long){constant.name} != (long){cast}({value})) puts("{constant.name}");')
    assert len(checks) > 300
    source = c_program(tmp_path, "\n".join(checks))
    assert run(compiled(source, tmp_path, "-w", compiler=compiler_of(face))).stdout == ""


def test_source_with_names_that_mpi_3_removed_still_builds(tmp_path):
    source = c_program(tmp_path, """
        MPI_Datatype type;
        MPI_Errhandler handler;
        int size;
        MPI_Init(0, 0);
        MPI_Type_hvector(3, 2, 64, MPI_INT, &type);
        MPI_Type_size(type, &size);
        MPI_Errhandler_set(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
        MPI_Errhandler_get(MPI_COMM_WORLD, &handler);
        printf("%d %d\\n", size, handler == MPI_ERRORS_RETURN);
        return MPI_Finalize();""")
    assert mpirun(1, compiled(source, tmp_path, "-Werror")).stdout == "24 1\n"
