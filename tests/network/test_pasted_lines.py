"""Other launchers' options and variables that matter only across hosts."""
import pytest
from cluster import cluster
from launching import RANK, assert_one_line, lines, reports

WHERE = ["sh", "-c", f"echo {RANK} $(hostname)"]


@pytest.fixture(scope="module")
def net():
    with cluster(hosts=3, rails=1) as made:
        yield made


@pytest.fixture
def logins(tmp_path):
    """A launch agent that notes its options. Call it for what it was given."""
    (tmp_path / "agent").write_text(f'#!/bin/sh\necho "$1 $2 $3" >>{tmp_path}/log\nshift 2\nexec ssh "$@"\n')
    (tmp_path / "agent").chmod(0o755)
    return lambda: sorted((tmp_path / "log").read_text().splitlines())


@pytest.mark.parametrize("words, hosts", [
    ("-hosts h0,h1,h2 -rankmap 2,0,2 -n 4", "2 0 2 2"),
    ("-hosts h0,h1,h2 -rankmap (vector,(1,2,2))", "1 1 2 2"),
    ("-hosts h0:1,h1:2 -order-nodes descending", "1 1 0"), ("-hosts-group h[1-2]", "1 2"),
    ("-H h1 --add-host h2:2", "1 2 2"),
])
def test_hosts_of_the_ranks(net, words, hosts):
    assert lines(net.mpirun(*words.split(), *WHERE)) == \
        [f"{rank} h{host}" for rank, host in enumerate(hosts.split())]


def test_input_reaches_ranks_below_a_relay_and_files_are_named_by_host(net, tmp_path):
    net.mpirun("-H", "h0,h1,h2:2", "--fan-out", 1, "-s", "0,2-3", "-outfile-pattern", "%h", "wc", "-c",
               input="x" * 300_000, cwd=tmp_path)
    assert [(tmp_path / host).read_text() for host in net.hosts] == ["300000\n", "0\n", "300000\n" * 2]


def test_port_of_a_host_goes_to_its_login(net, tmp_path, logins):
    (tmp_path / "hosts").write_text("h1 slots=1 port=2201\nh2 port = 2202\n")
    net.mpirun("-machine", "hosts", "-r", tmp_path / "agent", "--fan-out", 1, "true", cwd=tmp_path)
    assert logins() == ["-p 2201 h1", "-p 2202 h2"]
    (tmp_path / "ranks").write_text("rank 0=h2 slot=0\n")
    net.mpirun("-f", "hosts", "-r", tmp_path / "agent", "--rankfile", "ranks", "true", cwd=tmp_path)
    assert logins()[2:] == ["-p 2202 h2"]
    (tmp_path / "hosts").write_text("h1 port=65536\n")
    assert_one_line(net.mpirun("-f", "hosts", "true", cwd=tmp_path, status=2).stderr, "line 1", "not a port")


# What the operator gives a launcher's pod, for each kind of MPI. The launcher is none of the hosts.
@pytest.mark.parametrize("line, variables", [
    ("{} slots=2", {"OMPI_MCA_orte_default_hostfile": "hosts", "OMPI_MCA_orte_keep_fqdn_hostnames": "true",
                    "OMPI_MCA_orte_set_default_slots": "2",
                    "OMPI_MCA_plm_rsh_args": "-o ConnectionAttempts=10"}),
    ("{}:2", {"I_MPI_HYDRA_HOST_FILE": "hosts", "I_MPI_PERHOST": "2",
              "I_MPI_HYDRA_BOOTSTRAP_EXEC_EXTRA_ARGS": "-o ConnectionAttempts=10"}),
    ("{}:2", {"HYDRA_HOST_FILE": "hosts", "HYDRA_LAUNCH_EXTRA_ARGS": "-o ConnectionAttempts=10"}),
], ids=["Open MPI", "Intel MPI", "MPICH"])
def test_job_of_the_kubernetes_operator(net, tmp_path, logins, actor, line, variables):
    (tmp_path / "hosts").write_text("".join(line.format(host) + "\n" for host in net.hosts[1:]))
    result = net.mpirun("--launch-agent", tmp_path / "agent", actor, "report", env=variables, cwd=tmp_path)
    assert (lines(result), result.stderr) == (reports(4), "")
    assert logins() == [f"-o ConnectionAttempts=10 {host}" for host in net.hosts[1:]]
