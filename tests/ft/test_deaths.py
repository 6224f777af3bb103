"""Under --with-ft, the survivors of a dead rank get errors, recover and finish."""
import re
from pathlib import Path

import pytest
from cluster import cluster

from support import MPIRUN, ROOT, compiled, mpirun, program, run

HERE = Path(__file__).parent
TRANSPORTS = {"shm": {}, "tcp": {"HAWSER_TRANSPORTS": "tcp", "HAWSER_INTERFACES": "lo"}}
# Ranks, and how many of them die.
SCENES = {"point_to_point": (3, 1), "wildcards": (3, 1), "acknowledging": (4, 1), "intercommunicator": (5, 1),
          "finalizing": (5, 2)}
SEEDED_SCENES = {"collectives": (5, 1), "deaths_while_agreeing": (7, 4), "deaths_while_shrinking": (7, 4)}
DEATH = r"hawser: rank \d+( on h\d)? was killed by .*; the job goes on"


@pytest.fixture(scope="module")
def scenes(tmp_path_factory):
    return compiled(HERE / "scenes.c", tmp_path_factory.mktemp("scenes"))


@pytest.fixture(scope="module")
def solver(tmp_path_factory):
    return compiled(ROOT / "examples/resilient_heat.c", tmp_path_factory.mktemp("solver"), "-lm")


def check(done, ranks, deaths):
    """The survivors all finished with the same findings, and mpirun spoke only of the deaths."""
    lines = done.stdout.splitlines()
    assert len(lines) == ranks - deaths and len(set(lines)) == 1 and lines[0].startswith("survived")
    assert re.fullmatch(f"({DEATH}\n){{{deaths}}}", done.stderr), done.stderr


@pytest.mark.parametrize("transport", TRANSPORTS)
@pytest.mark.parametrize("scene", SCENES)
def test_scene(scenes, scene, transport):
    ranks, deaths = SCENES[scene]
    check(mpirun(ranks, "--with-ft", scenes, scene, env=TRANSPORTS[transport]), ranks, deaths)


@pytest.mark.parametrize("seeds", [range(3), pytest.param(range(3, 20), marks=pytest.mark.slow)])
@pytest.mark.parametrize("transport", TRANSPORTS)
@pytest.mark.parametrize("scene", SEEDED_SCENES)
def test_seeded_scene(scenes, scene, transport, seeds):
    ranks, deaths = SEEDED_SCENES[scene]
    for seed in seeds:
        check(mpirun(ranks, "--with-ft", scenes, scene, seed, env=TRANSPORTS[transport]), ranks, deaths)


def test_deaths_on_several_hosts(scenes):
    with cluster(hosts=3, rails=1) as net:
        for scene, (ranks, deaths) in SEEDED_SCENES.items():
            placement = ["-n", ranks, "--host", "h0:3,h1:2,h2:2", "--map-by", "node"]
            check(net.mpirun(*placement, "--with-ft", scenes, scene, 5), ranks, deaths)


@pytest.mark.parametrize("ranks, kills, left", [(1, [], 1), (4, [], 3), (5, [0, 0, 1, 399, 3, 999], 2)])
def test_example_finishes_with_the_right_answer(solver, ranks, kills, left):
    done = mpirun(ranks, "--with-ft", solver, *kills)
    assert f"on {ranks} ranks and finished on {left};" in done.stdout and done.stdout.endswith(": correct\n")


@pytest.mark.parametrize("option", ["--with-ft ulfm", "--with-ft=mpi", "-disable-auto-cleanup",
                                    "--set fault_tolerance=1"])
def test_other_spellings_of_the_option(scenes, option):
    check(run(MPIRUN, *option.split(), "-n", 4, scenes, "acknowledging"), 4, 1)


@pytest.mark.parametrize("option", ["", "--with-ft no"])
def test_without_the_option_a_death_ends_the_job(solver, option):
    done = mpirun(3, *option.split(), solver, status=137)
    assert "rank 2 was killed" in done.stderr and "goes on" not in done.stderr


def test_unknown_kind_of_tolerance_is_refused():
    assert "needs ulfm, mpi or no" in mpirun(1, "--with-ft=cr", "true", status=2).stderr


def test_job_fails_if_nobody_survives(scenes):
    assert "no rank lived" in mpirun(3, "--with-ft", scenes, "everyone_dies", status=3).stderr


def test_fatal_handler_still_ends_the_job(scenes):
    assert "MPIX_ERR_PROC_FAILED" in mpirun(3, "--with-ft", scenes, "fatal_handler", status=101).stderr


@pytest.mark.parametrize("compiler, classes", [("mpicc.mpich", "101 102 103"), ("mpicc.openmpi", "75 76 77")])
def test_other_abis_get_their_own_error_classes(tmp_path, compiler, classes):
    binary = compiled(HERE / "other_abi.c", tmp_path, compiler=program(compiler))
    assert mpirun(2, "--with-ft", binary).stdout == f"{classes}, 1 left\n"
