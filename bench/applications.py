"""Runs Debian's LAMMPS and GROMACS on their own Open MPI and on Hawser, with 2 ranks and with 8, on 2 cores.

The systems are small, so that communication matters. Times are the programs' own for their main loops,
which leaves start-up out. A ratio is Open MPI's median over Hawser's.
"""
import argparse
import os
import re
import shutil
import statistics
import subprocess
import tempfile
from pathlib import Path

from peers import Command, isolate

INPUTS = Path(__file__).resolve().parent.parent / "tests/apps/inputs"
STEPS = 3000
ENVIRONMENT = {"OMP_NUM_THREADS": "1", "GMX_MAXBACKUP": "-1"}


def argon() -> str:
    """A thousand atoms on a rough lattice, for GROMACS."""
    atoms = [f"{i + 1:5}M        A{i + 1:5}{i % 10 * .4 + i % 7 * .01:8.3f}"
             f"{i // 10 % 10 * .4 + i % 3 * .01:8.3f}{i // 100 * .4:8.3f}\n" for i in range(1000)]
    return f"x\n1000\n{''.join(atoms)}4 4 4\n"


def output_of(command: Command) -> str:
    return subprocess.run(command, check=True, text=True, timeout=600, env=os.environ | ENVIRONMENT,
                          stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT).stdout


def lammps(launcher: Command) -> float:
    script = (INPUTS / "lammps/in.lj").read_text()
    Path("in.lj").write_text(script.replace("0 8", "0 6").replace("run 200", f"run {STEPS}"))
    return float(re.findall(r"Loop time of (\S+)", output_of([*launcher, "lmp", "-in", "in.lj"]))[0])


def gromacs(launcher: Command) -> float:
    if not Path("topol.tpr").exists():
        shutil.copytree(INPUTS / "gromacs", ".", dirs_exist_ok=True)
        Path("conf.gro").write_text(argon())
        output_of(["gmx", "grompp"])
    said = output_of([*launcher, "gmx_mpi", "mdrun", "-ntomp", "1", "-nsteps", str(STEPS)])
    return float(re.findall(r"Time: +\S+ +(\S+)", said)[0])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--prefix", type=Path, default=Path("build"))
    parser.add_argument("--rounds", type=int, default=3)
    arguments, _ = parser.parse_known_args()  # The rest are for other suites.
    isolate()
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])
    launchers: list[Command] = [["mpirun.openmpi", "--allow-run-as-root", "--oversubscribe"],
                                [arguments.prefix.resolve() / "bin/mpirun"]]
    print(f"{'seconds':20}{'Open MPI':>12}{'hawser':>12}{'ratio':>12}")
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        for program in (lammps, gromacs):
            for ranks in ("2", "8"):
                rounds = [[program([*each, "-n", ranks]) for each in launchers]
                          for _ in range(arguments.rounds)]
                theirs, ours = (statistics.median(both[side] for both in rounds) for side in (0, 1))
                print(f"{program.__name__ + '_' + ranks:20}{theirs:12.3f}{ours:12.3f}{theirs / ours:12.2f}")


if __name__ == "__main__":
    main()
