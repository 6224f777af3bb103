"""Other people's binaries, built for other MPIs, and the project's own example."""
import os
import re
import shutil

import pytest

from support import BUILD, ROOT, compiled, missing, mpirun, program

HPCC_INPUT = "/usr/share/doc/hpcc/examples/_hpccinf.txt"


def run_on_hawser(ranks, folder, *command):
    """Runs a job, and checks from the loader's own log that each rank started Hawser and no other MPI."""
    done = mpirun(ranks, "env", "LD_DEBUG=files", f"LD_DEBUG_OUTPUT={folder}/loader", *command,
                  cwd=folder, env={"OMP_NUM_THREADS": "1"}, timeout=300)
    logs = list(folder.glob("loader.*"))
    assert len(logs) == ranks
    for log in logs:
        started = [os.path.realpath(path) for path in re.findall(r"calling init: (.*)", log.read_text())]
        assert str(BUILD / "lib/libhawser.so") in started
        mpi = [path for path in started if re.match(r"lib(mpi|open-pal|open-rte)", os.path.basename(path))]
        assert mpi and all(path.startswith(f"{BUILD}/lib/") for path in mpi), mpi
    return done


@pytest.mark.parametrize("ranks, grid_rows", [(2, 1), (4, 2)])
def test_hpcc(tmp_path, ranks, grid_rows):
    hpcc = program("hpcc")
    if not os.path.exists(HPCC_INPUT):
        missing(f"{HPCC_INPUT} is not installed")
    shutil.copy(HPCC_INPUT, tmp_path / "hpccinf.txt")
    settings = tmp_path / "hpccinf.txt"
    settings.write_text(re.sub(r"(?m)^\d+(\s+Ps)", rf"{grid_rows}\1", settings.read_text()))
    run_on_hawser(ranks, tmp_path, hpcc)
    report = (tmp_path / "hpccoutf.txt").read_text()
    results = dict(re.findall(r"(?m)^(\w+)=(.*)$", report))
    assert results["Success"] == "1"
    assert results["CommWorldProcs"] == str(ranks)
    assert results["PTRANS_residual"] == results["MPIRandomAccess_Errors"] == "0"
    assert float(results["MPIFFT_maxErr"]) < 1e-14
    assert "FAILED" not in report


@pytest.mark.parametrize("name", ["NPopenmpi", "NPmpich2"])
def test_netpipe(tmp_path, name):
    done = run_on_hawser(2, tmp_path, program(name), "-i", "-u", "1048576", "-n", "5", "-o", "np.out")
    assert (done.stdout + done.stderr).count("Integrity check passed") == 36


@pytest.mark.parametrize("ranks", [1, 4, 7])
@pytest.mark.parametrize("source, wrapper", [("heat.c", "mpicc"), ("heat.f90", "mpifort")])
def test_heat_example(tmp_path, source, wrapper, ranks):
    heat = compiled(ROOT / "examples" / source, tmp_path, "-lm", compiler=BUILD / "bin" / wrapper)
    done = mpirun(ranks, heat)
    assert f"on {ranks} ranks" in done.stdout and done.stdout.endswith(": correct\n")
