import pytest
from guest import booted

from support import ROOT, compiled


@pytest.fixture(scope="session")
def guest(tmp_path_factory):
    with booted(tmp_path_factory.mktemp("guest")) as running:
        yield running


@pytest.fixture(scope="session")
def scenes(tmp_path_factory):
    return suite_of("scenes.c", tmp_path_factory)


@pytest.fixture(scope="session")
def remap(tmp_path_factory):
    return suite_of("remap.c", tmp_path_factory)


def suite_of(source, tmp_path_factory):
    return compiled(ROOT / "tests/rdma" / source, tmp_path_factory.mktemp("suite"), "-O2",
                    ROOT / "tests/mpi/harness.c", "-I", ROOT / "tests/mpi")
