"""Ports, names and MPI_Comm_join, between jobs that were started apart."""
import signal
import socket
import uuid
from pathlib import Path

import pytest

from launching import read_until
from support import MPIRUN, compiled, run, started


@pytest.fixture(scope="module")
def connecting(tmp_path_factory):
    return compiled(Path(__file__).with_name("connecting.c"), tmp_path_factory.mktemp("connect"))


@pytest.fixture
def service():
    return uuid.uuid4().hex


def launcher(ranks):
    return [MPIRUN, "-n", ranks] if ranks else []


def ends_well(process):
    assert process.communicate(timeout=120) == ("ok\n", "") and process.returncode == 0


@pytest.mark.parametrize("servers, firsts, seconds", [(3, 2, 1), (0, 0, 3)])
def test_three_jobs_become_one(connecting, service, servers, firsts, seconds):
    with started(*launcher(servers), connecting, "server", service) as server:
        read_until(server.stdout.fileno(), "\n")
        with started(*launcher(firsts), connecting, "client", service) as first:
            assert run(*launcher(seconds), connecting, "client", service).stdout == "ok\n"
            ends_well(first)
        ends_well(server)


def test_the_death_of_another_job_is_an_error_and_its_name_is_gone(connecting, service):
    with started(*launcher(1), connecting, "doomed_server", service) as server:
        read_until(server.stdout.fileno(), "\n")
        done = run(*launcher(2), connecting, "bereaved_client", service, env={"HAWSER_GRACE_SECONDS": "1"})
        assert done.stdout == "ok\n"
        assert server.wait(timeout=120) == 128 + signal.SIGKILL


def test_names_end_with_their_publishers(connecting, service):
    for ranks in (3, 0, 1):
        assert run(*launcher(ranks), connecting, "names", service).stdout == "ok\n"


def test_bad_ports_are_errors(connecting):
    assert run(*launcher(2), connecting, "bad_ports", env={"HAWSER_GRACE_SECONDS": "1"}).stdout == "ok\n"


def test_join_leaves_the_socket_as_it_was(connecting):
    near, far = socket.socketpair()
    with near, far, started(connecting, "join", far.fileno(), pass_fds=[far.fileno()]) as other:
        assert run(connecting, "join", near.fileno(), pass_fds=[near.fileno()]).stdout == "ok\n"
        ends_well(other)
