#!/usr/bin/python3
"""Times LAMMPS and hpcc on 2 ranks with and without --check, turn about. It may cost half as much again."""
import argparse
import re
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from applications import ENVIRONMENT, INPUTS, STEPS
from report_cost import HPCC_INPUT

LIMIT = 1.5
# By program: its arguments, and the file and words that show that it has succeeded.
PROGRAMS: dict[str, tuple[list[str], str, str]] = {
    "lmp": (["-in", "in.lj"], "log.lammps", "Total wall time"),
    "hpcc": ([], "hpccoutf.txt", "Success=1")}


def time_job(mpirun: Path, folder: Path, program: str, options: list[str]) -> float:
    """A finding fails the job, so its status says nothing here."""
    arguments, log, success = PROGRAMS[program]
    (folder / log).unlink(missing_ok=True)
    variables = [word for name, value in ENVIRONMENT.items() for word in ("-x", f"{name}={value}")]
    start = time.monotonic()
    job = subprocess.run([mpirun, "-n", "2", *variables, *options, program, *arguments], cwd=folder,
                         timeout=1800, capture_output=True, text=True)
    seconds = time.monotonic() - start
    if success not in (folder / log).read_text():
        sys.exit(f"{program} did not succeed\n{job.stderr}")
    return seconds


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--prefix", type=Path, default=Path("build"))
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--order", type=int, default=3000, help="of hpcc's matrix, which sizes all its tests")
    arguments, _ = parser.parse_known_args()  # The rest are for other suites.
    mpirun = arguments.prefix.resolve() / "bin/mpirun"
    ratios = []
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        settings = re.sub(r"(?m)^\d+(\s+Ps)", r"1\1", HPCC_INPUT.read_text())
        (folder / "hpccinf.txt").write_text(re.sub(r"(?m)^\d+(\s+Ns)", rf"{arguments.order}\1", settings))
        script = (INPUTS / "lammps/in.lj").read_text()
        (folder / "in.lj").write_text(script.replace("run 200", f"run {STEPS}"))
        for program in PROGRAMS:
            times: dict[bool, list[float]] = {False: [], True: []}
            for run in range(arguments.runs):
                for checked in sorted(times, reverse=run % 2 == 0):
                    times[checked].append(time_job(mpirun, folder, program, ["--check"] * checked))
            plain, checking = statistics.median(times[False]), statistics.median(times[True])
            ratios.append(checking / plain)
            print(f"{program:5} median {plain:.2f} s, with --check {checking:.2f} s: {ratios[-1]:.2f} times")
    return int(max(ratios) > LIMIT)


if __name__ == "__main__":
    sys.exit(main())
