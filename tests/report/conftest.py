import pytest

from profiles import build_scenes


@pytest.fixture(scope="session")
def scenes(tmp_path_factory):
    return build_scenes(tmp_path_factory.mktemp("scenes"))


@pytest.fixture
def page(tmp_path):
    return tmp_path / "report.html"


@pytest.fixture
def timeline(tmp_path):
    return tmp_path / "trace.json"
