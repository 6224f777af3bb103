"""mpirun across hosts. Every command fails its test if it leaves a process on any host."""
import shutil

import pytest
from cluster import cluster
from launching import RANK, assert_one_line, lines, read_until, reports
from support import BUILD, MPIRUN, ROOT

WHERE = ["sh", "-c", f"echo {RANK} $(uname -n)"]
FAMILY = "sleep 600 & setsid sleep 600 & "
SUITES = sorted({path.parent.name for path in (ROOT / "tests/mpi").glob("*/*.c")})


@pytest.fixture(scope="module")
def net():
    with cluster(hosts=3, rails=2) as made:
        yield made


def hosts_by_rank(result):
    assert result.stderr == ""
    found = dict(line.split() for line in result.stdout.splitlines())
    return " ".join(found[str(rank)] for rank in range(len(found)))


def script(path, text):
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)
    return path


@pytest.mark.parametrize("words, hosts", [
    ("--host h1:2,h0,h2", "h1 h1 h0 h2"),
    ("--host h0,h1 -n 5", "h0 h1 h0 h1 h0"),
    ("--host h1,h2 -ppn 2", "h1 h1 h2 h2"),
    ("--host h1:3,h2 --map-by node", "h1 h2 h1 h1"),
    ("--host h2,h0 --map-by ppr:2:node --bind-to core -n 3", "h2 h2 h0"),
    ("--host h1,absent -n 1", "h1"),
    ("--host h1,h2 --fan-out 1", "h1 h2"),
])
def test_ranks_go_where_they_are_told(net, words, hosts):
    assert hosts_by_rank(net.mpirun(*words.split(), *WHERE)) == hosts


def test_local_ranks_are_counted_on_each_host(net):
    script = "echo $OMPI_COMM_WORLD_RANK/$OMPI_COMM_WORLD_SIZE $OMPI_COMM_WORLD_LOCAL_RANK/$MPI_LOCALNRANKS"
    assert lines(net.mpirun("--host", "h1,h2,h1", "sh", "-c", script)) == ["0/3 0/2", "1/3 0/1", "2/3 1/2"]


def test_each_program_may_have_its_own_hosts(net):
    assert hosts_by_rank(net.mpirun("-host", "h2", *WHERE, ":", "-host", "h1:2", *WHERE)) == "h2 h1 h1"


def test_mpirun_rsh(net, tmp_path):
    (tmp_path / "hf").write_text("h1\nh2\n")
    result = net.run(BUILD / "bin/mpirun_rsh", "-ssh", "-np", 2, "-hostfile", tmp_path / "hf", "VAR=1",
                     "sh", "-c", "echo $VAR $(uname -n)")
    assert lines(result) == ["1 h1", "1 h2"]


def test_names_of_one_host_make_one_host(net):
    result = net.mpirun("--host", "h0,10.77.0.1,localhost,h1,10.77.1.2,h1-rail1", "sh", "-c", "echo $PPID")
    agents = lines(result)
    assert sorted(agents.count(agent) for agent in set(agents)) == [3, 3]


def test_arguments_environment_directory_and_own_path_travel(net, tmp_path):
    prefix = tmp_path / "it's a $prefix"
    (prefix / "bin").mkdir(parents=True)
    (prefix / "lib").symlink_to(BUILD / "lib")
    shutil.copy(MPIRUN, prefix / "bin")
    agent = script(prefix / "agent", 'echo Welcome; echo "to $1" >&2; echo "$*" >>"$LOG"; exec ssh "$@"')
    words = ["a b", "", "$HOME", "'\"*", "x\ny"]
    result = net.run(prefix / "bin/mpirun", "--launch-agent", agent, "--host", "h1",
                     "-x", "A=1 1", "-genv", "B", "$2",
                     "sh", "-c", 'printf "<%s>" "$A" "$B" "$C" "$(pwd)" "$@" $HAWSER_JOB_SECRET', "sh",
                     *words, env={"C": "'", "LOG": str(tmp_path / "log")}, cwd=prefix)
    shown, _, secret = result.stdout.rpartition("<")
    assert (shown, result.stderr) == ("".join(f"<{word}>" for word in ["1 1", "$2", "'", prefix, *words]), "")
    assert len(secret) == 65 and secret[:-1] not in (tmp_path / "log").read_text()


def test_input_and_output_cross_the_tree(net):
    text = "".join(f"{number}\n" for number in range(500_000))
    result = net.mpirun("--host", "h1", "-n", 1, "cat", ":", "--host", "h2", "cat", input=text)
    assert result.stdout == text
    assert lines(net.mpirun("--host", "h1,h2", "--fan-out", 1, "--tag-output", "uname", "-n")) == [
        "[0] h1", "[1] h2"]


@pytest.mark.parametrize("fan_out", [1, 16])
def test_unreachable_host_is_named_in_the_words_of_ssh(net, fan_out):
    result = net.mpirun("--host", "h0,h1,absent", "--fan-out", fan_out, "echo", "started", status=1)
    assert result.stdout == ""
    assert_one_line(result.stderr, "cannot start on absent: ", "Could not resolve hostname absent")


def test_silent_login_is_given_up(net, tmp_path):
    agent = script(tmp_path / "agent", "echo hold on >&2; sleep 600")
    result = net.mpirun("--host", "h1", "--launch-agent", agent, "--launch-timeout", 0.5, "true", status=1)
    assert_one_line(result.stderr, "cannot start on h1: no answer", "hold on")


def test_host_that_lacks_the_program_or_the_directory_is_named(net):
    net.run("cp", "/bin/sleep", "/dev/shm/nap")
    net.run("mkdir", "/dev/shm/work")
    result = net.mpirun("--host", "h0,h2", "/dev/shm/nap", 600, status=127)
    assert_one_line(result.stderr, "on h2, cannot run '/dev/shm/nap'")
    result = net.mpirun("--host", "h0,h1", "sleep", 600, cwd="/dev/shm/work", status=1)
    assert_one_line(result.stderr, "on h1, cannot work in '/dev/shm/work'")


@pytest.mark.parametrize("deed, status, why", [("abort=7", 7, "MPI_Abort"), ("crash", 139, "SIGSEGV")])
def test_failure_anywhere_ends_the_job_and_names_rank_and_host(net, actor, deed, status, why):
    result = net.mpirun("--host", "h0,h1,h2", actor, "barrier", f"2:{deed}", "barrier", status=status)
    assert_one_line(result.stderr, "rank 2 on h2 ", why)


def test_rank_that_never_joins_does_not_hang_the_exchange_of_cards(net, actor):
    result = net.mpirun("--host", "h0,h1", "-n", 1, actor, "barrier", ":", "true", status=1)
    assert_one_line(result.stderr, "rank 1 on h1 exited without calling MPI_Init")


def test_timeout_ends_every_host(net):
    net.mpirun("--host", "h1,h2", "--timeout", 0.5, "sh", "-c", FAMILY + "wait", status=124)


def test_signal_to_mpirun_reaches_every_host(net):
    rank = "trap 'echo saved; exit 0' TERM; echo up; while :; do sleep 0.05 & wait; done"
    with net.started("sh", "-c", 'echo $$; exec "$@"', "sh", MPIRUN, "--host", "h1,h2", "--fan-out", 1,
                     "--grace", 60, "sh", "-c", rank) as job:
        net.run("kill", read_until(job.stdout.fileno(), "up\n", 2).split()[0])
        assert job.communicate(timeout=60) == ("saved\n" * 2, "")


def test_notice_is_printed_once_with_ranks_and_hosts(net, actor):
    result = net.mpirun("--host", "h0,h1,h2", "-ppn", 2, actor, env={"HAWSER_STAST": "1"})
    assert result.stderr.count("HAWSER_STAST") == 1
    assert "Seen by ranks 0-5 on h0, h1 and h2." in result.stderr


@pytest.mark.parametrize("victim", [
    "agent on h1", pytest.param("relay on h1", marks=pytest.mark.slow), "relay on h0"])
def test_nothing_outlives_sigkill(net, victim):
    """On h0, the agent's parent is mpirun."""
    show = FAMILY + "echo $(uname -n) $PPID $(ps -o ppid= $PPID); wait"
    with net.started(MPIRUN, "--host", "h0,h1,h2", "sh", "-c", show) as job:
        family = {line.split()[0]: line.split()[1:]
                  for line in read_until(job.stdout.fileno(), "\n", 3).splitlines()}
        net.run("kill", "-9", family[victim[-2:]][victim.startswith("relay")])
        complaint = job.communicate(timeout=60)[1]
        assert job.returncode != 0
        if victim.endswith("h1"):
            assert_one_line(complaint, "agent", "on h1")


@pytest.mark.parametrize("fault", ["reset", "down", pytest.param("blackhole", marks=pytest.mark.slow)])
def test_launcher_survives_the_loss_of_either_rail(fault):
    with cluster() as net, net.started(MPIRUN, "--host", "h1", "cat", stdin=-1) as job:
        for rail in (0, 1, 0):
            print("before", file=job.stdin, flush=True)
            assert read_until(job.stdout.fileno(), "\n") == "before\n"
            net.rail(fault, "h1", rail)
            print("after", file=job.stdin, flush=True)
            assert read_until(job.stdout.fileno(), "\n") == "after\n"
            net.rail("heal" if fault == "blackhole" else "up", "h1", rail)
        assert job.communicate(timeout=60)[0] == ""
        assert job.returncode == 0


@pytest.mark.slow
@pytest.mark.parametrize("suite", SUITES)
def test_suite_over_three_hosts(net, suite):
    result = net.mpirun("--host", "h0:2,h1:2,h2", BUILD / f"tests/mpi_{suite}", timeout=300)
    assert result.stderr == "" and "ok " in result.stdout


@pytest.mark.slow
def test_sixty_four_hosts(actor):
    with cluster(hosts=64, rails=1) as net:
        assert lines(net.mpirun("--host", ",".join(net.hosts), actor, "report")) == reports(64)
