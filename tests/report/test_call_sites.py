"""The report tells apart the calls of one procedure by their lines."""
from pathlib import Path

import pytest
from profiles import calls_of, data_of
from watching import at

from support import compiled, mpirun

SOURCE = Path(__file__).with_name("sites.c")


def test_the_costly_broadcast_comes_first(page, tmp_path):
    mpirun(3, "--report", page, compiled(SOURCE, tmp_path, "-O0", "-g"))
    data = data_of(page)
    sites = [site for site in data["call_sites"] if site["name"] == "MPI_Bcast"]
    assert [site["place"] for site in sites] == [f"{name} at {at(name, SOURCE)}"
                                                 for name in ("costly", "cheap")]
    assert sum(site["seconds"] for site in sites) == pytest.approx(calls_of(data)["MPI_Bcast"]["seconds"],
                                                                   abs=0.01)
