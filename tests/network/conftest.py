import pytest
from support import ROOT, compiled


@pytest.fixture(scope="session")
def actor(tmp_path_factory):
    return compiled(ROOT / "tests/launcher/actor.c", tmp_path_factory.mktemp("actor"))
