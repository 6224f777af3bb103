"""Debian's hpcc, built for Open MPI, under each launcher."""
import os
import re
from pathlib import Path

import pytest

from scheduling import launchers, words_of
from support import BUILD, MPIRUN, missing, program

INPUT = Path("/usr/share/doc/hpcc/examples/_hpccinf.txt")


def run_hpcc(site, folder, *start):
    if not INPUT.exists():
        missing(f"{INPUT} is not installed")
    (folder / "hpccinf.txt").write_text(re.sub(r"(?m)^\d+(\s+Ns)", r"200\1", INPUT.read_text()))
    site.run(*start, "env", "OMP_NUM_THREADS=1", "LD_DEBUG=files", f"LD_DEBUG_OUTPUT={folder}/loader",
             program("hpcc"), cwd=folder, timeout=300)
    results = dict(re.findall(r"(?m)^(\w+)=(.*)$", (folder / "hpccoutf.txt").read_text()))
    assert (results["Success"], results["CommWorldProcs"]) == ("1", "4")
    # The process that watches a host's ranks inherits their variables, and so writes a log too.
    logs = [log for log in folder.glob("loader.*") if f"control: {program('hpcc')}" in log.read_text()]
    assert len(logs) == 4
    for log in logs:
        loaded = [os.path.realpath(path) for path in re.findall(r"calling init: (.*)", log.read_text())]
        mpi = [path for path in loaded if re.match(r"lib(mpi|open-pal|open-rte)", os.path.basename(path))]
        assert mpi and all(path.startswith(f"{BUILD}/lib/") for path in mpi), mpi


@launchers()
def test_under_another_launcher(site, launcher, tmp_path):
    run_hpcc(site, tmp_path, *words_of(launcher), "-n", 4, BUILD / "bin/hawser", "run")


@pytest.mark.slow
def test_under_our_mpirun_in_an_allocation(site, tmp_path):
    run_hpcc(site, tmp_path, "salloc", "-Q", "-N", 2, "-n", 4, MPIRUN)
