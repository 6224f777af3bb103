import pytest
from guest import booted


@pytest.fixture(scope="session")
def guest(tmp_path_factory):
    with booted(tmp_path_factory.mktemp("guest")) as running:
        yield running
