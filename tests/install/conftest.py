import pytest

from support import BUILD, program, run


@pytest.fixture(scope="session")
def prefix(tmp_path_factory):
    """An installation that was then moved to a path with a space."""
    folder = tmp_path_factory.mktemp("prefix")
    run(program("cmake"), "--install", BUILD, "--prefix", folder / "first")
    return (folder / "first").rename(folder / "my hawser")
