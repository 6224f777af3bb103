"""Under --with-ft, a rank's death ends transfers of device buffers as it ends those of the host's."""
import pytest
from devices import STAND_IN, relocated
from test_deaths import HERE, SCENES, SEEDED_SCENES, TRANSPORTS, check

from support import compiled, mpirun


@pytest.fixture(scope="module")
def scenes(tmp_path_factory):
    return compiled(HERE / "scenes.c", tmp_path_factory.mktemp("scenes"))


@pytest.mark.parametrize("transport", TRANSPORTS)
@pytest.mark.parametrize("scene, seeds", [("point_to_point", [0]), ("collectives", [0, 1, 2])])
def test_survivors_recover(scenes, scene, seeds, transport):
    ranks, deaths = (SCENES | SEEDED_SCENES)[scene]
    settings = STAND_IN | TRANSPORTS[transport] | {"HAWSER_STATS": "0"}
    for seed in seeds:
        check(mpirun(ranks, "--with-ft", *relocated(scenes), scene, seed, env=settings), ranks, deaths)
