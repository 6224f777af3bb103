"""Files on disks that fail, across hosts, and against those that other MPIs write."""
import os
import struct
import sys
from pathlib import Path

import pytest

from support import BUILD, MPIRUN, ROOT, compiled, missing, mpirun, program, run

sys.path.insert(0, str(ROOT / "tests/network"))
from cluster import cluster  # noqa: E402

HERE = Path(__file__).resolve().parent
UNSHARE = ["unshare", "--user", "--map-root-user", "--mount"]
AS_ROOT = {"OMPI_ALLOW_RUN_AS_ROOT": "1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1"}


@pytest.fixture(scope="module")
def steps(tmp_path_factory):
    return compiled(HERE / "steps.c", tmp_path_factory.mktemp("steps"))


def preloading(name, folder):
    """The words that run a command with one of this folder's models in place of the C library's calls."""
    library = compiled(HERE / f"{name}.c", folder, "-shared", "-fPIC", compiler="cc")
    sanitizer = os.environ.get("ASAN_OPTIONS", "") + ":verify_asan_link_order=0"
    return ["env", f"LD_PRELOAD={library}", f"ASAN_OPTIONS={sanitizer}"]


@pytest.fixture(scope="module")
def faulty_disk(tmp_path_factory):
    return preloading("faulty_disk", tmp_path_factory.mktemp("disk"))


@pytest.fixture(scope="module")
def nfs_client(tmp_path_factory):
    return preloading("nfs_client", tmp_path_factory.mktemp("nfs"))


@pytest.mark.parametrize("fault, words, outcome", [
    ("short", [], "intact"),
    ("nfs", [], "intact"),
    ("stuck", [], "write IO"),
    ("quota", [], "write QUOTA"),
    ("fsync", ["sync"], "sync NO_SPACE"),
    ("fsync", [], "close NO_SPACE"),
    ("close", [], "close QUOTA"),
])
def test_fault_on_one_rank_is_heard_by_all(fault, words, outcome, steps, faulty_disk, tmp_path):
    command = [steps, tmp_path / "faulty", *words]
    done = mpirun(2, *command, ":", "-n", 1, *faulty_disk, f"FAULT={fault}", *command)
    assert done.stdout.splitlines() == [outcome] * 3


@pytest.mark.parametrize("remembered, outcome", [
    ("absent", "intact"), ("same_tick", "intact"), ("renamed", "intact"), ("elsewhere", "open NO_SUCH_FILE")])
def test_new_file_on_an_nfs_client_that_remembers_the_name(remembered, outcome, steps, nfs_client, tmp_path):
    (tmp_path / "old").write_text("an earlier checkpoint")
    done = mpirun(2, steps, "data", ":", "-n", 1, *nfs_client, f"REMEMBERED={remembered}", steps, "data",
                  cwd=tmp_path)
    assert done.stdout.splitlines() == [outcome] * 3
    assert sorted(path.name for path in tmp_path.iterdir()) == ["data", "old"]
    assert (tmp_path / "old").read_bytes() == b"an earlier checkpoint"


@pytest.mark.parametrize("cases", ["pool_", "nonblocking_collectives", "shared_pointer_gives"])
def test_files_work_where_threads_are_refused(cases, tmp_path):
    done = mpirun(3, *preloading("no_threads", tmp_path), BUILD / "tests/mpi_io", cases)
    assert f"ok {cases}" in done.stdout


def need_namespaces():
    if run(*UNSHARE, "true", status=None).returncode != 0:
        missing("cannot make a mount namespace")


def run_on_tmpfs(options, folder, *command):
    need_namespaces()
    script = 'mount -t tmpfs -o "$1" none "$2" && shift 2 && exec "$@"'
    return run(*UNSHARE, "sh", "-c", script, "sh", options, folder, *command).stdout.splitlines()


@pytest.mark.parametrize("options, outcome", [
    ("size=4m", "intact"), ("size=256k", "write NO_SPACE"), ("ro", "open READ_ONLY")])
def test_small_file_system(options, outcome, steps, tmp_path):
    assert run_on_tmpfs(options, tmp_path, MPIRUN, "-n", 3, steps, tmp_path / "data") == [outcome] * 3


@pytest.fixture(scope="module")
def small_blocks(tmp_path_factory):
    return compiled(HERE / "small_blocks.c", tmp_path_factory.mktemp("blocks"))


@pytest.mark.parametrize("call", ["write", "iwrite"])
def test_small_blocks_that_fill_the_disk(call, small_blocks, tmp_path):
    said = run_on_tmpfs("size=256k", tmp_path, MPIRUN, "-n", 1, small_blocks, tmp_path / "data", call)
    assert said == ["no space, part written, intact, handler kept"]


@pytest.mark.parametrize("call", ["write", "iwrite"])
def test_small_blocks_in_a_file_that_is_truncated_meanwhile(call, small_blocks, faulty_disk, tmp_path):
    said = run_on_tmpfs("size=4m", tmp_path, MPIRUN, "-n", 1, *faulty_disk, "FAULT=truncated", small_blocks,
                        tmp_path / "faulty", call)
    assert said == ["truncated", "success, all written, intact, handler kept"]


def test_file_without_write_permission(steps, tmp_path):
    need_namespaces()
    (tmp_path / "data").touch(mode=0o444)
    powerless = ["unshare", "--user", "--map-user=1", "--map-group=1"]
    done = run(*powerless, MPIRUN, "-n", 3, steps, tmp_path / "data")
    assert done.stdout.splitlines() == ["open ACCESS"] * 3


def test_suite_across_hosts(tmp_path):
    with cluster(hosts=2, rails=1) as net:
        done = net.mpirun("--host", "h0:2,h1:1", "-n", 3, "env", f"TMPDIR={tmp_path}", BUILD / "tests/mpi_io",
                          timeout=300)
    assert "ok shared_pointer_gives_each_record_its_own_place" in done.stdout
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("stripes, writers", [(6, 3), (4, 2)])
def test_lustre_stripes_as_asked_and_each_server_has_one_writer(steps, tmp_path, stripes, writers):
    unit = 128 << 10
    with cluster(hosts=3, rails=1) as net:
        done = net.mpirun("--host", "h0:2,h1:2,h2:1", *preloading("lustre", tmp_path), f"STRIPES={stripes}",
                          steps,
                          tmp_path / "striped")
    assert done.stdout == "intact\n" * 5
    assert struct.unpack_from("IH", (tmp_path / "striped.layout").read_bytes(), 24) == (unit, stripes)
    writes = [[int(word) for word in line.split()] for line in (tmp_path / "striped.writes").open()]
    assert all(offset % unit == 0 for _, offset in writes) and len({rank for rank, _ in writes}) == writers
    assert len({(rank, offset // unit % stripes) for rank, offset in writes}) == stripes


def test_suite_built_for_mpich(tmp_path):
    """Modes, displacements, handles and callbacks all differ there."""
    suites = ROOT / "tests/mpi"
    suite = compiled(suites / "harness.c", tmp_path, *(suites / "io").glob("*.c"), "-I", suites, "-pthread",
                     compiler=program("mpicc.mpich"))
    assert "ok sequential_view_starts_at_the_shared_pointer" in mpirun(3, suite).stdout


def files_from(folder, *command, **options):
    folder.mkdir()
    run(*command, folder, **options)
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.mark.parametrize("other, flags", [("mpich", []), ("openmpi", ["--oversubscribe"])])
def test_files_are_those_of_another_mpi(other, flags, tmp_path):
    """One binary, run by its own MPI and then by this one."""
    patterns = compiled(HERE / "patterns.c", tmp_path, compiler=program(f"mpicc.{other}"))
    theirs = files_from(tmp_path / "theirs", program(f"mpirun.{other}"), *flags, "-n", 4, patterns,
                        env=AS_ROOT)
    ours = files_from(tmp_path / "ours", MPIRUN, "-n", 4, patterns)
    assert sorted(ours) == sorted(theirs) and len(ours) == 6
    assert [name for name in ours if ours[name] != theirs[name]] == []
