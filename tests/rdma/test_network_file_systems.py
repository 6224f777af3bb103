"""MPI-IO on real servers, from two clients. NFS runs in the guest, because it needs a kernel's modules."""
import os

import pytest
from cluster import cluster
from guest import HERE, job

from support import BUILD, ROOT, compiled, missing, program

pytestmark = [pytest.mark.slow, pytest.mark.parametrize("server", ["nfs4", "nfs3", "gluster"])]


@pytest.fixture
def on_clients(request, server, tmp_path):
    def run(*command):
        words = job("env", "TMPDIR=/run/shared", "TEST_FILE_SERVER=1", *command, ranks_per_host=2,
                    interfaces=["lo", "lo"])
        words = [HERE / "file-server", server, *words]
        options = {"env": {"HAWSER_TRANSPORTS": "shm,tcp"}, "timeout": 1800}
        if server != "gluster":
            program("/usr/sbin/rpc.nfsd")
            return request.getfixturevalue("guest").run(*words, **options).stdout
        program("/usr/sbin/glusterd")
        if os.geteuid() != 0 or not os.path.exists("/dev/fuse"):
            missing("GlusterFS needs root and /dev/fuse")
        with cluster(hosts=1, rails=1) as net:
            # mpirun would not log in to a host of its own name.
            renamed = ["unshare", "--uts", "sh", "-c", 'hostname server && exec "$@"', "sh"]
            return net.run(*renamed, *words, cwd=tmp_path, memory=8 << 30, **options).stdout
    return run


def test_suite(on_clients):
    assert "ok writes_leave_the_bytes_in_their_gaps_alone" in on_clients(BUILD / "tests/mpi_io")


def test_new_file_whose_name_a_client_has_just_looked_for(on_clients, tmp_path):
    script = '! test -e $TMPDIR/data && sleep 2 && exec "$0" $TMPDIR/data'
    assert on_clients("sh", "-c", script, compiled(ROOT / "tests/io/steps.c", tmp_path)) == "intact\n" * 4
