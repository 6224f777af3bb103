"""Ranks inside containers, by the recipe of docs/containers.md. bwrap stands in for Apptainer."""
import shutil

import pytest
from launching import lines, reports
from support import BUILD, MPIRUN, ROOT, compiled, missing, program, run


def container(folder, *more):
    """It sees the system's programs, Hawser's prefix, and one folder of the user's."""
    words = [program("bwrap"), "--ro-bind", "/usr", "/usr", "--ro-bind", "/etc", "/etc", "--bind", "/proc",
             "/proc",
             "--ro-bind", "/sys", "/sys", "--dev", "/dev", "--tmpfs", "/tmp", "--ro-bind", BUILD, BUILD,
             "--bind", folder, folder, "--chdir", folder, *more]
    for name in ("bin", "lib", "lib64"):
        words += ["--symlink", f"usr/{name}", f"/{name}"]
    if run(*words, "true", status=None).returncode:
        missing("bwrap cannot make its namespaces")
    return words


@pytest.mark.parametrize("more",
                         [[], ["--unshare-user"], ["--unshare-user", "--unshare-ipc", "--unshare-pid"]],
                         ids=["setuid", "unprivileged", "containall"])
def test_ranks_in_containers_join_the_job(actor, tmp_path, more):
    shutil.copy(actor, tmp_path)
    inside = container(tmp_path, *more)
    assert lines(run(MPIRUN, "-n", 3, *inside, "./actor", "alltoall", "report")) == reports(3)


@pytest.mark.parametrize("more", [["--unshare-user"], ["--unshare-user", "--unshare-pid"]])
@pytest.mark.parametrize("suite", ["p2p", "rma"])
def test_large_messages_and_windows_cross_between_containers(tmp_path, suite, more):
    run(MPIRUN, "-n", 3, *container(tmp_path, *more), BUILD / f"tests/mpi_{suite}")


def test_program_of_the_images_own_mpi_gets_hawser(tmp_path):
    compiled(ROOT / "examples/heat.c", tmp_path, "-lm", compiler=program("mpicc.openmpi"))
    said = run(MPIRUN, "-n", 3, *container(tmp_path, "--unshare-user", "--unsetenv", "LD_AUDIT"),
               BUILD / "bin/hawser", "run", "./heat").stdout
    assert "on 3 ranks" in said and said.endswith("correct\n")
