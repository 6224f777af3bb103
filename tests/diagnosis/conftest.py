import pytest

import support
from watching import SOURCE


@pytest.fixture(scope="session")
def scenes(tmp_path_factory):
    return support.compiled(SOURCE, tmp_path_factory.mktemp("diagnosis"), "-O0", "-g", "-pthread")
