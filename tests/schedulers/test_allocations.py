"""Our mpirun inside a batch job."""
import random
import re

import pytest

from launching import assert_one_line, lines, reports
from support import BUILD, MPIRUN, run

WHERE = ("sh", "-c", "echo $HAWSER_JOB_RANK $(hostname) $SLURMD_NODENAME")
# The name of each process above the rank's, on its own host.
ANCESTRY = 'p=$$; while [ $p -gt 1 ]; do cat /proc/$p/comm; p=$(ps -o ppid= -p $p | tr -d " "); done'


# A task that submits a job hands it all of its launcher's variables.
@pytest.mark.parametrize("submitter", [
    "srun -n 2 --mpi=pmix",
    *(pytest.param(words, marks=pytest.mark.slow) for words in ["", "srun -n 2 --mpi=pmi2", f"'{MPIRUN}'"])])
def test_batch_script_runs_a_plain_program_and_then_a_job(site, actor, tmp_path, submitter):
    script = tmp_path / "script"
    script.write_text(f"#!/bin/sh -e\n'{actor}' report\n'{MPIRUN}' '{actor}' report\n"
                      f"'{MPIRUN}' sh -c '{WHERE[2]}'\ntouch '{tmp_path}/done'\n")
    submit = '[ "$SLURM_PROCID" = 1 ] || sbatch -n 5 -N 3 -o out script'
    # sbatch --wait looks only every few seconds.
    site.run("sh", "-c", f'{submitter} sh -c "$0" && while [ -n "$(squeue -h)" ]; do sleep 0.1; done', submit,
             cwd=tmp_path)
    places = ["0 h0 h0", "1 h0 h0", "2 h1 h1", "3 h1 h1", "4 h2 h2"]
    assert sorted((tmp_path / "out").read_text().splitlines()) == sorted(reports(1) + reports(5) + places)
    assert (tmp_path / "done").exists()


@pytest.mark.parametrize("shape", ["-n 2 --ntasks-per-node=2", "-n 1 -c 2"])
def test_agent_is_a_step_with_all_of_the_nodes_cores(site, shape):
    script = f"echo cores $(nproc) $SLURM_CPUS_ON_NODE; {ANCESTRY}"
    done = site.run("salloc", "-Q", "-w", "h1", *shape.split(), MPIRUN, "-n", 1, "sh", "-c", script,
                    env={"SLURM_LABELIO": "1", "SRUN_CPUS_PER_TASK": "1", "SLURM_CPU_BIND": "rank"})
    cores = min(2, int(run("nproc").stdout))
    assert done.stdout.startswith(f"cores {cores} 2\n") and "slurmstepd" in done.stdout.split()


def test_named_hosts_come_first_and_those_outside_are_reached_by_ssh(site, tmp_path):
    (tmp_path / "hosts").write_text("h2\nh1 slots=2\n")
    for naming in (["-H", "h2,h1:2"], ["--hostfile", tmp_path / "hosts"]):
        done = site.run("salloc", "-Q", "-w", "h1", MPIRUN, *naming, *WHERE)
        assert (lines(done), done.stderr) == (["0 h2", "1 h1 h1", "2 h1 h1"], "")


def test_relays_start_further_steps_and_a_failure_keeps_its_status(site, actor):
    done = site.run("salloc", "-Q", "-N", 2, "-n", 3, "-w", "h1,h2", MPIRUN, "--fan-out", 1, actor, "report",
                    "2:abort=7", "barrier", status=7)
    assert_one_line(done.stderr, "rank 2", "MPI_Abort")


@pytest.mark.slow
def test_doctor_visits_the_allocation_by_srun(site, tmp_path):
    (tmp_path / "ssh").symlink_to("/bin/false")
    done = site.run("salloc", "-Q", "-w", "h1,h2", "env", f"PATH={tmp_path}:/usr/bin:/bin",
                    BUILD / "bin/hawser", "doctor", status=None)
    assert re.search(r"rail0 +tcp +2 of 2", done.stdout), done.stdout + done.stderr


@pytest.mark.slow
@pytest.mark.parametrize("start", ["salloc -Q -N 3 -n 3", "srun -N 3 -n 3 --pty sh"])
def test_interactive_shell_has_the_whole_allocation(site, actor, start):
    typed = f"'{MPIRUN}' '{actor}' report </dev/null; exit\n"
    done = site.run("script", "-qec", start, "/dev/null", input=typed, env={"SHELL": "/bin/sh"})
    assert all(line in done.stdout for line in reports(3)), done.stdout


def places_in(site, env):
    return [line.split()[1] for line in lines(site.run(MPIRUN, *WHERE, env=env))]


@pytest.mark.parametrize("variable, text", [
    ("PBS_NODEFILE", b"h1\nh1\nh0\n"),
    ("LSB_DJOB_HOSTFILE", b"\xef\xbb\xbfh1\r\nh1\r\nh0"),
    ("PE_HOSTFILE", b"h1 2 all.q@h1 UNDEFINED\nh0\t1  long.q@h0 0,0:0,1\r\n"),
])
def test_other_batch_systems_files(site, tmp_path, variable, text):
    (tmp_path / "hosts").write_bytes(text)
    assert places_in(site, {variable: str(tmp_path / "hosts")}) == ["h1", "h1", "h0"]


def test_lsf_list(site):
    assert places_in(site, {"LSB_MCPU_HOSTS": "h1 2 h0 1 "}) == ["h1", "h1", "h0"]


def logins_for(tmp_path, nodes, count):
    """The hosts that mpirun logs in to. None answers, so it gives up once all have been tried."""
    agent = tmp_path / "agent"
    agent.write_text(f'#!/bin/sh\necho "$1" >>"$0.log"\n'
                     f'while [ "$(wc -l <"$0.log")" -lt {count} ]; do sleep 0.05; done\n')
    agent.chmod(0o755)
    env = {"SLURM_JOB_NODELIST": nodes, "SLURM_TASKS_PER_NODE": f"1(x{count})"}
    run(MPIRUN, "--launch-agent", agent, "--fan-out", 99, "--launch-timeout", 99, "true", env=env, status=1)
    return sorted((tmp_path / "agent.log").read_text().split())


def test_node_lists_expand_as_slurm_expands_them(site, tmp_path):
    chance = random.Random(7)
    names = {f"{stem}{chance.randrange(7, 13):0{width}}" for stem in ("n", "gpu-a.") for width in (1, 3)
             for _ in range(5)}
    nodes = site.run("scontrol", "show", "hostlistsorted", ",".join(names)).stdout.strip()
    nodes += ",r[1-2]c[09-10],plain"
    expected = site.run("scontrol", "show", "hostnames", nodes).stdout.split()
    assert "[" in nodes.split(",")[0] and logins_for(tmp_path, nodes, len(expected)) == sorted(expected)


@pytest.mark.parametrize("nodes, counts, words", [
    ("a[1-2", "1(x2)", "SLURM_JOB_NODELIST: '[1-2' is not closed"),
    ("a[2-1]", "1(x2)", "'2-1' is not a range"),
    ("a[1-99999999999]", "1", "more than 1048576 nodes"),
    ("a[1-2000]b[1-2000]", "1", "more than 1048576 nodes"),
    ("-oProxyCommand", "1", "starts with a dash"),
    ("a[1-2]", "1(x3)", "SLURM_TASKS_PER_NODE: it has counts for 3 nodes"),
    ("a", "1(x)", "'1(x)' is not a count"),
])
def test_bad_slurm_list_is_named(nodes, counts, words):
    done = run(MPIRUN, "--launch-agent", "false", "true",
               env={"SLURM_JOB_NODELIST": nodes, "SLURM_TASKS_PER_NODE": counts}, status=2)
    assert_one_line(done.stderr, words)
