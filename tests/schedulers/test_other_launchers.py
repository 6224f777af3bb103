"""Jobs that Slurm's srun, MPICH's mpiexec and Open MPI's mpirun start."""
import os
import re
import signal
import sys
from pathlib import Path

import pytest

from launching import lines, read_until, reports
from scheduling import LAUNCHERS, ON_ONE_HOST, RANK, launchers, words_of
from support import MPIRUN, ROOT, compiled, missing, program, run


def ours(text):
    return [line for line in text.splitlines() if line.startswith("hawser: ")]


def counters(text):
    pairs = re.findall(r"(?m)^(bytes_sent_\w+) (\d+)$", text)
    assert len(pairs) == len(dict(pairs)), text
    return {name: int(value) for name, value in pairs}


@launchers(*(name for name in LAUNCHERS if name != "openmpi5"))
def test_ranks_form_one_job_and_share_memory_on_a_host(site, actor, launcher):
    done = site.launch(launcher, 5, actor, "alltoall", "report", env={"HAWSER_STATS": "1"})
    assert lines(done) == reports(5) and ours(done.stderr) == []
    sent = counters(done.stderr)
    block = 4 << 12
    # Three hosts hold 2, 2 and 1 of the ranks, so 4 of the 20 ordered pairs share one.
    near = 20 if launcher in ON_ONE_HOST else 4
    assert sent["bytes_sent_shm"] // block == near
    # When two ranks dial each other at once, what went on the connection that is dropped is sent again.
    assert 20 - near <= sent["bytes_sent_tcp"] // block <= 2 * (20 - near)


@launchers("pmi2_hosts", "mpich")
def test_notice_is_printed_once(site, actor, launcher):
    done = site.launch(launcher, 5, "env", "HAWSER_TRANSPORT=tcp", actor, "report")
    assert len(ours(done.stderr)) == 1 and "Seen by ranks 0-4 on h" in done.stderr, done.stderr


@launchers("pmix", "pmi2", "mpich")
def test_abort_gives_its_status_and_ends_ranks_that_are_outside_mpi(site, actor, launcher):
    done = site.launch(launcher, 3, actor, "barrier", "1:print=last\n", "1:abort=7", "sleep=600000",
                       status=137 if launcher == "pmi2_hosts" else 7)
    assert done.stdout.startswith("last\n")
    assert ours(done.stderr) == ["hawser: rank 1 called MPI_Abort with code 7"], done.stderr


@launchers()
@pytest.mark.parametrize("death", ["crash", "exit=0"])
def test_no_rank_outlives_a_death(site, actor, launcher, death):
    done = site.launch(launcher, 3, "env", "HAWSER_GRACE_SECONDS=2", actor, "2:" + death, "sleep=600000",
                       status=None)
    # That mpiexec kills the others at once, and may then give the first rank's status.
    assert done.returncode != 0 or (launcher.startswith("mpich") and death == "exit=0")


def test_host_whose_only_rank_dies_is_missed_by_another(site, actor):
    done = site.launch("pmi2_hosts", 3, actor, "barrier", "2:exit=0", "sleep=600000",
                       env={"HAWSER_GRACE_SECONDS": "1"}, status=None)
    assert done.returncode != 0 and "hawser: rank 1 has lost rank 2" in done.stderr


@pytest.mark.parametrize("victim", ["leader", pytest.param("other", marks=pytest.mark.slow)])
def test_death_that_srun_lets_pass_is_named(site, actor, victim):
    # Any rank may be the node leader, which has a thread named hawser-leader.
    count = "$(grep -l hawser-leader /proc/$PPID/task/*/comm | wc -l)"
    end = f'if [ {count} = {int(victim == "leader")} ]; then echo $PMI_RANK; kill -TERM $PPID; fi'
    done = site.launch("pmi2", 2, actor, f"system={end}", "sleep=600000", status=128 + signal.SIGTERM)
    assert ours(done.stderr) == [
        f"hawser: rank {int(done.stdout)} on h0 died, or exited without MPI_Finalize, so the job was ended"]


def old_pmix_in(folder):
    """Returns the variable that makes a rank load it."""
    newer = folder / "libnewer.so"
    run("cc", "-shared", "-x", "c", "/dev/null", "-o", newer)
    run("cc", "-shared", "-fPIC", Path(__file__).with_name("old_pmix.c"), "-o", folder / "libpmix.so.2",
        "-Wl,--no-as-needed", f"-L{folder}", "-lnewer")
    newer.unlink()
    newer.symlink_to(Path(run("pkg-config", "--variable=libdir", "pmix").stdout.strip()) / "libpmix.so")
    return f"LD_LIBRARY_PATH={folder}"


@pytest.mark.slow
@pytest.mark.parametrize("launcher, old_pmix", [("mpich", False), ("openmpi", False), ("openmpi", True)])
def test_ranks_end_with_their_launcher(site, actor, launcher, old_pmix, tmp_path):
    variable = old_pmix_in(tmp_path) if old_pmix else ""
    script = f'echo $PPID; exec env {variable} "$0" barrier "print=up\n" sleep=600000'
    with site.started(*words_of(launcher), "-n", 2, "sh", "-c", script, actor) as job:
        said = read_until(job.stdout.fileno(), "up\n", 2)
        site.run("kill", "-KILL", said.split()[0])
        job.wait(timeout=120)


@launchers("mpich", among=["mpich", "mpich_port", "openmpi", "openmpi5"])
def test_each_program_has_its_number(site, actor, launcher):
    done = site.launch(launcher, 1, actor, "application", ":", "-n", 2, actor, "application")
    assert lines(done) == ["rank 0 is application 0", "rank 1 is application 1", "rank 2 is application 1"]


@launchers("mpich", "pmix_hosts")
def test_mpi_starts_again_after_finalize(site, launcher, tmp_path):
    lifetimes = compiled(ROOT / "tests/session/lifetimes.c", tmp_path)
    done = site.launch(launcher, 3, lifetimes, "[W](w)(w)")
    assert (done.stdout, done.stderr) == ("3\n" * 9, "")


def test_late_rank_finds_the_segment_that_the_node_leaders_rank_is_making(site, tmp_path):
    """Admitting rank 1 must not drop the lock that rank 0 holds while it sizes the shared memory."""
    lifetimes = compiled(ROOT / "tests/session/lifetimes.c", tmp_path)
    slowly = [program("strace"), "-o", tmp_path / "calls", "--inject=ftruncate:delay_exit=600000"]
    done = site.run(*words_of("mpich"), "-n", 1, *slowly, lifetimes, "[W](w)",
                    ":", "-n", 1, lifetimes, "[W]p(w)", timeout=30)
    assert (done.stdout, done.stderr) == ("2\n" * 4, "")


@launchers("pmi2", among=["pmi2", "pmix_hosts", "mpich", "openmpi"])
def test_ranks_can_spawn(site, launcher, tmp_path):
    spawning = compiled(ROOT / "tests/spawn/spawning.c", tmp_path, "-pthread")
    done = site.launch(launcher, 3, spawning, "talk")
    assert (done.stdout, done.stderr) == ("ok\n", "")


@launchers("pmix", "mpich", among=ON_ONE_HOST)
def test_what_a_rank_runs_is_a_job_of_its_own(site, actor, launcher):
    # Python's child gets none of the rank's descriptors.
    indirect = f"{sys.executable} -c 'import subprocess, sys; subprocess.run(sys.argv[1:], check=True)'"
    done = site.launch(launcher, 3, actor, f"0:system='{actor}' report",
                       f"1:system={indirect} '{actor}' report",
                       f"2:system='{MPIRUN}' -n 2 '{actor}' report </dev/null", "report")
    assert (lines(done), done.stderr) == (sorted(reports(3) + 2 * reports(1) + reports(2)), "")


@launchers("mpich", "pmi2", among=ON_ONE_HOST)
def test_launcher_inside_our_mpirun_is_the_nearer(site, actor, launcher):
    assert lines(site.run(MPIRUN, "-n", 1, *words_of(launcher), "-n", 3, actor, "report")) == reports(3)


@pytest.mark.slow
@pytest.mark.parametrize("outer, inner", [
    ("pmix", "mpiexec.mpich -launcher fork"), ("openmpi", "mpiexec.mpich"), ("mpich", "mpiexec.mpich"),
    ("openmpi", "mpiexec.mpich -pmi-port"), ("mpich", "mpirun.openmpi --oversubscribe"),
    ("mpich_port", "mpirun.openmpi --oversubscribe")])
def test_inner_of_two_other_launchers_is_the_nearer(site, actor, outer, inner):
    done = site.launch(outer, 2, actor, f"0:system={inner} -n 3 '{actor}' report </dev/null", "report")
    assert lines(done) == sorted(reports(2) + reports(3))


@pytest.mark.parametrize("ranks, crowded", [(2, False), pytest.param(3, True, marks=pytest.mark.slow)])
def test_ranks_bound_to_a_core_each_are_not_crowded(site, actor, ranks, crowded):
    if len(os.sched_getaffinity(0)) < 2:
        missing("there is only one core")
    # Only a rank that is not crowded starts a sleep with a nap of a millisecond.
    done = site.run("srun", "--mpi=pmi2", "-N", 1, "-n", ranks, "--cpu-bind=cores",
                    *["--overcommit"] * crowded, "sh", "-c", 'nproc; exec "$@"', "sh",
                    program("strace"), "-e", "trace=epoll_wait", actor, "0:sleep=300", "barrier")
    assert lines(done) == ["1"] * ranks
    assert (", 1, 1)" in done.stderr) != crowded


@pytest.mark.slow
def test_heterogeneous_step_is_one_job(site, actor):
    done = site.run("salloc", "-Q", "-N", 2, "-n", 4, "srun", "--mpi=pmix", "-N", 1, "-n", 1, actor,
                    "report", ":", "-N", 1, "-n", 2, actor, "report")
    assert lines(done) == reports(3)


def two_programs_under_pmi2(site, actor, *allocation):
    """srun itself sometimes fails to set up pmi2 for a step with several parts, and is then run again."""
    for _ in range(5):
        done = site.run(*allocation, "srun", "--mpi=pmi2", "-N", 1, "-n", 1, actor, "report",
                        ":", "-N", 1, "-n", 2, actor, "report", status=None)
        if "MPI plugin's pre-launch setup failed" not in done.stderr:
            break
    return done


def test_step_of_several_programs_under_pmi2_is_refused(site, actor):
    done = two_programs_under_pmi2(site, actor, "salloc", "-Q", "-N", 2, "-n", 4)
    assert done.returncode != 0 and done.stdout == "" and "give srun --mpi=pmix" in done.stderr


@pytest.mark.slow
def test_heterogeneous_job_under_pmi2_is_one_job(site, actor):
    done = two_programs_under_pmi2(site, actor)
    assert done.returncode == 0 and lines(done) == reports(3)


def test_nodes_with_one_name_are_two_hosts(site, actor):
    script = 'hostname twin; exec "$0" alltoall report'
    done = site.launch("pmi2_hosts", 3, "unshare", "--uts", "sh", "-c", script, actor,
                       env={"HAWSER_STATS": "1"})
    assert lines(done) == reports(3) and counters(done.stderr)["bytes_sent_shm"] == 0


def test_node_with_two_network_namespaces_is_two_hosts(site, actor):
    script = f'exec on h$(({RANK} / 2)) / "$0" alltoall report'
    done = site.launch("mpich", 3, "sh", "-c", script, actor, env={"HAWSER_STATS": "1"})
    sent = counters(done.stderr)
    assert lines(done) == reports(3) and sent["bytes_sent_tcp"] > sent["bytes_sent_shm"] > 0


@launchers(among=["pmi2_hosts", "mpich_hosts"])
def test_cards_of_a_host_may_exceed_one_value(site, actor, launcher):
    more = ["--overcommit"] if launcher == "pmi2_hosts" else []
    assert lines(site.launch(launcher, 61, *more, actor, "report")) == reports(61)


@launchers("pmix_hosts", "mpich")
def test_deadlock_is_explained(site, actor, launcher):
    done = site.launch(launcher, 3, "env", "HAWSER_END_ON_DEADLOCK=1", actor, "1:barrier", status=None)
    assert done.returncode != 0 and done.stderr.count("deadlock") >= 1, done.stderr
    assert re.search(r"rank 1\b.*MPI_Barrier", done.stderr) and "MPI_Finalize" in done.stderr, done.stderr


@launchers("pmi2_hosts", among=["pmi2_hosts", "pmix", "mpich"])
def test_crash_has_its_backtrace(site, actor, launcher):
    done = site.launch(launcher, 3, "env", "HAWSER_GRACE_SECONDS=1", actor, "barrier", "2:crash",
                       "sleep=600000",
                       status=None)
    assert re.search(r"(?s)hawser: rank 2 on h. has crashed.* main \(actor", done.stderr), done.stderr


@launchers("pmix_hosts", among=["pmix_hosts", "pmi2", "mpich"])
def test_report_is_written(site, actor, launcher, tmp_path):
    site.launch(launcher, 3, "env", f"HAWSER_REPORT={tmp_path}/report.html", actor, "alltoall")
    assert "MPI_Alltoall" in (tmp_path / "report.html").read_text()
