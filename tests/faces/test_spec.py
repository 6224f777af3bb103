"""The description against the headers, and what follows from its `unwritten` marks."""
import re

import pytest

from faces import CONSTANTS, LIBRARIES, compiler_of, forms_of, header_of
from support import BUILD, MPICC, MPICXX, ROOT, compiled, mpirun, run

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


def test_list_of_unsupported_procedures_is_current():
    assert (ROOT / "docs/unsupported.md").read_text() == (BUILD / "generated/unsupported.md").read_text()


def call_with_nothing(form):
    arguments = ["MPI_COMM_WORLD" if (parameter.kind.name, parameter.direction) == ("comm", "in") else "0"
                 for parameter in form.parameters]
    return f"{form.name}({', '.join(arguments)})"


def test_each_unwritten_procedure_raises_on_its_communicator(tmp_path):
    unwritten = [form for form in forms_of("standard") if "unwritten" in form.procedure.flags]
    source = c_program(tmp_path, "\n".join([
        "MPI_Errhandler handler;", "MPI_Init(0, 0);", "MPI_Comm_create_errhandler(note, &handler);",
        *(f"MPI_Comm_set_errhandler(MPI_COMM_{name}, handler);" for name in ("WORLD", "SELF")),
        *(f'report("{form.name}", {call_with_nothing(form)});' for form in unwritten), "MPI_Finalize();",
    ]), before="""
        void note(MPI_Comm* comm, int* code, ...) { printf(*comm == MPI_COMM_SELF ? "self " : "world "); }
        void report(const char* name, int code) {
            MPI_Error_class(code, &code);
            printf("%s %d\\n", name, code == MPI_ERR_UNSUPPORTED_OPERATION);
        }""")

    def expected(form):
        handler = "world " if "MPI_COMM_WORLD" in call_with_nothing(form) else "self "
        return f"{handler}{form.name} 1"

    assert mpirun(1, compiled(source, tmp_path)).stdout.splitlines() == list(map(expected, unwritten))


@pytest.mark.parametrize("face", LIBRARIES)
def test_default_handler_names_an_unwritten_procedure(face, tmp_path):
    declared = set(re.findall(r"\w+", header_of(face)))
    form = next(form for form in forms_of(face)
                if "unwritten" in form.procedure.flags and form.name in declared)
    source = c_program(tmp_path, f"MPI_Init(0, 0); {call_with_nothing(form)}; MPI_Finalize();")
    result = mpirun(1, compiled(source, tmp_path, compiler=compiler_of(face)), status=None)
    assert result.returncode != 0
    assert form.name in result.stderr
