"""Under --with-ft, no wait on a window outlasts a member."""
import pytest
from test_deaths import HERE, TRANSPORTS, check

from support import compiled, mpirun


@pytest.fixture(scope="module")
def windows(tmp_path_factory):
    return compiled(HERE / "windows.c", tmp_path_factory.mktemp("windows"))


@pytest.mark.parametrize("transport", TRANSPORTS)
@pytest.mark.parametrize("flavour", ["allocated", "created"])
def test_holder_of_a_lock_dies(windows, flavour, transport):
    check(mpirun(3, "--with-ft", windows, flavour, env=TRANSPORTS[transport]), 3, 1)
