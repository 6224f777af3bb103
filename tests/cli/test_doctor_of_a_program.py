"""`hawser doctor PROGRAM`."""
import json

import pytest
from launching import assert_one_line, built
from support import HAWSER, MPICC, program, run

MAIN = "#include <mpi.h>\n#include <stdio.h>\nint main() { fopen(\"ran\", \"w\"); return MPI_Init(0, 0); }"
PART = "#include <mpi.h>\nint part(void) { return MPI_Finalize(); }"


def examined(path, status):
    document = json.loads(run(HAWSER, "doctor", "--json", path, status=status, cwd=path.parent).stdout)
    assert not (path.parent / "ran").exists()
    return ([(need["file"].rpartition("/")[2], need["abi"]) for need in document["needs"]],
            {finding["id"]: finding["text"] for finding in document["findings"]})


@pytest.mark.parametrize("abi", ["standard", "mpich", "openmpi"])
def test_abi_is_named(tmp_path, abi):
    path = built(tmp_path / "my main", MAIN, compiler=MPICC if abi == "standard" else program(f"mpicc.{abi}"))
    assert examined(path, 0) == ([("my main", abi)], {})
    said = run(HAWSER, "doctor", path).stdout
    assert abi in said and said.endswith("No problems found.\n")


def test_library_of_another_abi_is_named(tmp_path):
    part = built(tmp_path / "part", PART, "-shared", "-fPIC", compiler=program("mpicc.mpich"))
    path = built(tmp_path / "main", MAIN, "-Wl,--no-as-needed", part, compiler=program("mpicc.openmpi"))
    needs, findings = examined(path, 1)
    assert needs == [("main", "openmpi"), ("part", "mpich")] and "two MPIs" in findings["program-refused"]
    part.chmod(0o644)
    assert examined(part, 0) == ([("part", "mpich")], {})
    part.unlink()
    assert "part" in examined(path, 1)[1]["missing-library"]


def test_what_hawser_lacks_is_named(tmp_path):
    affinity = "int OMPI_Affinity_str(); int main(int count) { return count > 9 && OMPI_Affinity_str(); }"
    path = built(tmp_path / "main", affinity, compiler=program("mpicc.openmpi"))
    assert "OMPI_Affinity_str" in examined(path, 1)[1]["missing-symbol"]
    old = built(tmp_path / "old", "int PMPI_Init() { return 0; }", "-shared", "-Wl,-soname,libmpi.so.20")
    path = built(tmp_path / "main", "int PMPI_Init(); int main() { return PMPI_Init(); }", old)
    needs, findings = examined(path, 1)
    assert needs == [("main", "other")] and "libmpi.so.20" in findings["program-refused"]


def test_program_without_mpi_is_not_run(tmp_path):
    source = "#include <stdio.h>\nint main(void) { return !fopen(\"ran\", \"w\"); }"
    assert examined(built(tmp_path / "main", source, "-static"), 0) == ([], {})
    assert_one_line(run(HAWSER, "doctor", "absent", status=2).stderr, "no such program")
