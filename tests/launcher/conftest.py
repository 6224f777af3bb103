from pathlib import Path

import pytest
from support import compiled


@pytest.fixture(scope="session")
def actor(tmp_path_factory):
    return compiled(Path(__file__).with_name("actor.c"), tmp_path_factory.mktemp("actor"))
