"""Ranks get what their batch job holds: its GPUs, its network's keys, and the scheduler's own launcher."""
import pytest

from launching import lines, reports
from support import MPIRUN, missing, program, run

GPUS = ("sh", "-c", "echo ${HAWSER_JOB_RANK:-$SLURM_PROCID} $SLURMD_NODENAME $CUDA_VISIBLE_DEVICES")


@pytest.mark.parametrize("request_", [
    "-N 2 -n 4 --gpus=6",
    "-N 2 -n 4 --gpus-per-task=1",
    *(pytest.param(words, marks=pytest.mark.slow) for words in [
        "-N 3 -n 5 --gpus-per-task=2", "-N 2 -n 2 --gres=gpu:3", "-N 2 -n 4 --gpus-per-node=2"])])
def test_ranks_have_the_gpus_that_srun_would_give(site, tmp_path, request_):
    (tmp_path / "script").write_text(f"#!/bin/sh -e\nsrun sh -c '{GPUS[2]}' >theirs\n"
                                     f"'{MPIRUN}' sh -c '{GPUS[2]}' >ours\n")
    site.run("sh", "-c",
             f'sbatch -Q {request_} -o out script && while [ -n "$(squeue -h)" ]; do sleep 0.1; done',
             cwd=tmp_path)
    assert (tmp_path / "out").read_text() == ""
    theirs, ours = (sorted((tmp_path / name).read_text().splitlines()) for name in ("theirs", "ours"))
    assert ours == theirs and all(len(line.split()) == 3 for line in ours)


def test_all_ranks_are_in_one_step_and_have_its_vni(site, tmp_path):
    """Slurm's Slingshot plugin gives each step a VNI of its own, as this prolog does."""
    prolog = tmp_path / "prolog"
    prolog.write_text("#!/bin/sh\necho export SLINGSHOT_VNIS=$SLURM_JOB_ID.$SLURM_STEP_ID\n")
    prolog.chmod(0o755)
    done = site.run("salloc", "-Q", "-N", 3, "-n", 5, "env", "SLINGSHOT_VNIS=batch",
                    f"SLURM_TASK_PROLOG={prolog}",
                    MPIRUN, "--fan-out", 1, "sh", "-c", "echo $SLINGSHOT_VNIS")
    assert len(lines(done)) == 5 and len(set(lines(done))) == 1 and lines(done)[0].endswith(".0")


def test_step_is_an_external_launchers_where_slurm_has_those(site, actor, tmp_path):
    """Debian's Slurm is too old for them, so its srun is given the nearest that it knows."""
    (tmp_path / "srun").write_text(f"""#!/bin/bash
        echo "$*" >>"$0.log"
        exec {program("srun")} "${{@/--external-launcher/--whole}}"
    """)
    (tmp_path / "srun").chmod(0o755)
    done = site.run("salloc", "-Q", "-N", 2, "-n", 4, "--gpus-per-task=1", "env",
                    f"PATH={tmp_path}:/usr/bin:/bin",
                    "OMPI_MCA_plm_slurm_args=--external-launcher", MPIRUN, actor, "report")
    words = (tmp_path / "srun.log").read_text().split()
    assert lines(done) == reports(4) and words.count("--external-launcher") == 1 and "--ntasks=2" in words


# Neither launcher passes on standard input here. Each gives its task the node's own GPUs.
LAUNCHER = """#!/bin/sh
[ "$1" = -n ] && host=$2 && shift 2 || exit 9
echo "$host" >>"$0.log"
exec on "$host" / env CUDA_VISIBLE_DEVICES="of-$host" {shell} </dev/null
"""


@pytest.mark.parametrize("name, shell, variables", [
    ("pbs_tmrsh", '"$@"', ["PBS_NODEFILE", "PBS_JOBID", "PBS_ENVIRONMENT"]),
    ("blaunch", 'sh -c "$*"', ["LSB_DJOB_HOSTFILE", "LSB_JOBID"])])
def test_remote_ranks_start_through_the_schedulers_launcher(site, actor, tmp_path, name, shell, variables):
    (tmp_path / name).write_text(LAUNCHER.format(shell=shell))
    (tmp_path / name).chmod(0o755)
    (tmp_path / "ssh").symlink_to("/bin/false")
    (tmp_path / "hosts").write_text("h0\nh1\nh1\nh2\n")
    env = dict.fromkeys(variables, str(tmp_path / "hosts")) | {"HOME": str(tmp_path)}
    done = site.run("sh", "-c", 'PATH=$0:$PATH exec "$@"', tmp_path, MPIRUN, actor, "report",
                    "system=echo $(hostname) $CUDA_VISIBLE_DEVICES",
                    env=env | {"CUDA_VISIBLE_DEVICES": "of-h0"})
    assert lines(done) == sorted(reports(4) + ["h0 of-h0", "h1 of-h1", "h1 of-h1", "h2 of-h2"])
    assert sorted((tmp_path / f"{name}.log").read_text().split()) == ["h1", "h2"]
    assert not list(tmp_path.glob(".hawser*"))


def test_launch_agent_that_gives_no_standard_input(site, actor, tmp_path):
    agent = tmp_path / "agent"
    agent.write_text('#!/bin/sh\nexec ssh "$@" </dev/null\n')
    agent.chmod(0o755)
    done = site.run(MPIRUN, "--launch-agent", agent, "--fan-out", 1, "-H", "h0,h1,h2", actor, "report",
                    env={"HOME": str(tmp_path)}, cwd=tmp_path)
    assert (lines(done), done.stderr) == (reports(3), "")
    assert [path.name for path in tmp_path.iterdir()] == ["agent"]


def gpus_of_ranks(*words, **options):
    done = run(*words, "sh", "-c", "echo $HAWSER_JOB_RANK $CUDA_VISIBLE_DEVICES", **options)
    return [line.split()[1] for line in lines(done)]


@pytest.mark.parametrize("ranks, each, expected", [
    (2, 2, ["4,5", "6,GPU-7a"]), (5, 1, ["4", "5", "6", "GPU-7a", "4"])])
def test_gpus_per_rank_shares_out_the_visible_ones(ranks, each, expected):
    assert gpus_of_ranks(MPIRUN, "-n", ranks, "--gpus-per-rank", each,
                         env={"CUDA_VISIBLE_DEVICES": "4,5,6,GPU-7a"}) == expected


def test_more_gpus_for_a_rank_than_its_host_has_are_refused():
    done = run(MPIRUN, "-n", 1, "--gpus-per-rank", 3, "true", env={"CUDA_VISIBLE_DEVICES": "0,1"}, status=2)
    assert done.stderr == "hawser: --gpus-per-rank is 3, but the job has 2 GPUs on this host\n"


def test_gpus_per_rank_gives_the_nearest(tmp_path):
    cpus = sorted(run("sh", "-c", "exec \"$0\" -n 2 --bind-to core grep Cpus_allowed_list /proc/self/status",
                      MPIRUN).stdout.split()[1::2])
    if len(set(cpus)) < 2:
        missing("there is only one core")
    for address, near in zip(["0000:17:00.0", "0000:b1:00.0"], reversed(cpus)):
        (tmp_path / "nvidia" / address).mkdir(parents=True)
        (tmp_path / "nvidia" / address / "local_cpulist").write_text(near + "\n")
    jail = [program("bwrap"), "--dev-bind", "/", "/", "--tmpfs", "/sys/bus", "--bind", tmp_path,
            "/sys/bus/pci/drivers"]
    assert gpus_of_ranks(*jail, MPIRUN, "-n", 2, "--bind-to", "core", "--gpus-per-rank", 1) == ["1", "0"]
