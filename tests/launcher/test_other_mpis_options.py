"""What users of other launchers type. test_host_lists.py has Open MPI's parameters."""
import os
import sys

import pytest
from launching import assert_one_line, lines
from support import MPIRUN, ROOT, run, started

PLACE = ["sh", "-c", "echo $MPI_LOCALRANKID/$MPI_LOCALNRANKS"]


@pytest.mark.parametrize("option", ["--app", "-configfile"])
def test_programs_come_from_a_file(tmp_path, option):
    file = tmp_path / "programs"
    file.write_text("# two programs\r\n\r\n-n 2\t-env A y printenv A # twice\r\n-np 1 printenv B\r\n")
    assert lines(run(MPIRUN, "-x", "B=z", option, file)) == ["y", "y", "z"]
    assert_one_line(run(MPIRUN, option, file, "true", status=2).stderr, "only options may follow")
    file.write_text("-n 1 \\\r\n  printenv \\\n B\n-n 1 printenv B\n")
    assert lines(run(MPIRUN, option, file, "-genv", "B", "late", "--oversubscribe")) == ["late", "late"]
    file.write_text(f"{option} {file}\n")
    assert_one_line(run(MPIRUN, option, file, status=2).stderr, "only once")
    for name, complaint in [("/dev/null", "no program"), ("/dev/zero", "16 MiB"), ("/absent", "cannot read")]:
        assert_one_line(run(MPIRUN, option, name, status=2).stderr, complaint)


@pytest.mark.parametrize("words", ["-c 2", "-q -n 2 --stdin 0", "-n 2 --bind-to core:overload-allowed"])
def test_option_is_obeyed_in_silence(words):
    result = run(MPIRUN, *words.split(), *PLACE)
    assert (lines(result), result.stderr) == (["0/2", "1/2"], "")


def test_docs_have_the_table_of_options():
    made = run(sys.executable, "-B", "-m", "manual.option_tables", MPIRUN, cwd=ROOT / "packaging").stdout
    assert (ROOT / "docs/options.md").read_text() == made


def test_variables_are_unset_and_extended():
    env = {"A": "old", "B_1": "1", "B_2": "2", "C": "c"}
    show = ["sh", "-c", "echo $A ${B_1-no} ${B_2-no} ${C-no} $D"]
    first = "--prepend-env A[:] first --append-env A[,] last --unset-env B_* --append-env D[:] alone".split()
    result = run(MPIRUN, *first, *show, ":", "--unset-env", "C", "--set-env", "A=own", *show, env=env)
    assert lines(result) == ["first:old,last no no c alone", "own no no no alone"]
    assert_one_line(run(MPIRUN, "--prepend-env", "A", "b", "true", status=2).stderr, "separator")


def test_path_is_searched_first(tmp_path):
    (tmp_path / "true").symlink_to("/bin/echo")
    assert run(MPIRUN, "--path", f"/absent:{tmp_path}", "true", "found").stdout == "found\n"


def test_process_id_is_reported(tmp_path):
    with started(MPIRUN, "--report-pid", "-", "true") as job:
        assert job.communicate(timeout=30)[0] == f"{job.pid}\n"
    assert_one_line(run(MPIRUN, "--report-pid", tmp_path / "no/pid", "true", status=1).stderr, "no/pid")


def test_star_gives_a_host_a_slot_for_each_core():
    for count in (1, 2):
        cpus = ",".join(map(str, sorted(os.sched_getaffinity(0))[:count]))
        assert len(lines(run("taskset", "-c", cpus, MPIRUN, "-H", "localhost:*", *PLACE))) == count


@pytest.mark.parametrize("words, advice", [
    ("--xml", "--tag-output"), ("--cpu-bind 0", "--bind-to"), ("-gdb", "hawser attach"),
])
def test_option_that_would_change_the_outcome_is_refused_with_advice(words, advice):
    assert_one_line(run(MPIRUN, *words.split(), "true", status=2).stderr, words.split()[0], advice)


@pytest.mark.parametrize("name", ["HYDRA_HOST_FILE", "I_MPI_HYDRA_HOST_FILE",
                                  "OMPI_MCA_orte_default_hostfile"])
def test_variable_names_the_host_file(tmp_path, name):
    (tmp_path / "hosts").write_text("localhost:3\n")
    env = {name: str(tmp_path / "hosts")}
    assert lines(run(MPIRUN, *PLACE, env=env)) == ["0/3", "1/3", "2/3"]
    assert lines(run(MPIRUN, *PLACE, env=env | {"I_MPI_PERHOST": "2"})) == ["0/2", "1/2"]
    assert lines(run(MPIRUN, "--host", "localhost", *PLACE, env=env)) == ["0/1"]
    assert lines(run(MPIRUN, "-n", 1, MPIRUN, *PLACE, env=env)) == ["0/1"]


def test_variables_name_the_interface_and_the_launch_agent():
    assert run(MPIRUN, "printenv", "HAWSER_INTERFACES", env={"HYDRA_IFACE": "lo"}).stdout == "lo\n"
    failed = run(MPIRUN, "--host", "elsewhere.invalid", "true", env={"HYDRA_LAUNCHER_EXEC": "/no/such/agent"},
                 status=None)
    assert failed.returncode != 0 and "/no/such/agent" in failed.stderr


def test_report_bindings_shows_the_map():
    assert run(MPIRUN, "--report-bindings", "true").stderr == run(MPIRUN, "--show-map", "true").stderr != ""


def test_ranks_know_their_place_in_other_launchers_words():
    names = [f"{prefix}_COMM_WORLD_{name}" for prefix in ["OMPI", "MV2"]
             for name in ["RANK", "SIZE", "LOCAL_RANK", "LOCAL_SIZE"]]
    result = run(MPIRUN, "-n", 3, "sh", "-c", "echo $" + " $".join(names), env={names[1]: "9"})
    assert lines(result) == [" ".join([f"{rank} 3"] * 4) for rank in range(3)]
