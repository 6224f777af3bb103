"""MPI-IO on real servers, from two clients. They run in the guest because they need a kernel's modules."""
import pytest
from guest import HERE, job

from support import BUILD, ROOT, compiled, program

pytestmark = pytest.mark.slow
SERVERS = {"nfs4": "/usr/sbin/rpc.nfsd", "nfs3": "/usr/sbin/rpc.nfsd", "gluster": "/usr/sbin/glusterd"}


def on_clients(guest, server, *command):
    program(SERVERS[server])
    words = job("env", "TMPDIR=/run/shared", "TEST_SLOW_DISK=1", *command, ranks_per_host=2,
                interfaces=["lo", "lo"])
    return guest.run(HERE / "file-server", server, *words, env={"HAWSER_TRANSPORTS": "shm,tcp"}, timeout=1200)


@pytest.mark.parametrize("server", SERVERS)
def test_suite(guest, server):
    done = on_clients(guest, server, BUILD / "tests/mpi_io")
    assert "ok shared_pointer_gives_each_record_its_own_place" in done.stdout and done.stderr == ""


@pytest.mark.parametrize("server", SERVERS)
def test_new_file_whose_name_a_client_has_just_looked_for(guest, server, tmp_path):
    steps = compiled(ROOT / "tests/io/steps.c", tmp_path)
    done = on_clients(guest, server, "sh", "-c",
                      '! test -e $TMPDIR/data && sleep 2 && exec "$0" $TMPDIR/data', steps)
    assert done.stdout == "intact\n" * 4
