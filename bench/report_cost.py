#!/usr/bin/python3
"""Times hpcc on 2 ranks with and without --report, turn about. With one it must be under 3% slower."""
import argparse
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

HPCC_INPUT = Path("/usr/share/doc/hpcc/examples/_hpccinf.txt")
LIMIT = 1.03


def time_hpcc(mpirun: Path, folder: Path, options: list[str]) -> float:
    results = folder / "hpccoutf.txt"
    results.unlink(missing_ok=True)
    start = time.monotonic()
    subprocess.run([str(mpirun), "-n", "2", *options, "hpcc"], cwd=folder, check=True, timeout=1800,
                   env=os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"})
    seconds = time.monotonic() - start
    if "Success=1" not in results.read_text():
        sys.exit("hpcc did not succeed")
    return seconds


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--prefix", type=Path, default=Path("build"))
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--order", type=int, default=3000, help="of hpcc's matrix, which sizes all its tests")
    arguments, _ = parser.parse_known_args()  # The rest are for other suites.
    mpirun = arguments.prefix.resolve() / "bin/mpirun"
    ways: dict[str, list[str]] = {"plain": [], "--report": ["--report", "report.html"]}
    times: dict[str, list[float]] = {way: [] for way in ways}
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        settings = re.sub(r"(?m)^\d+(\s+Ps)", r"1\1", HPCC_INPUT.read_text())
        (folder / "hpccinf.txt").write_text(re.sub(r"(?m)^\d+(\s+Ns)", rf"{arguments.order}\1", settings))
        for run in range(arguments.runs):
            for way in sorted(ways, reverse=run % 2 == 0):
                times[way].append(time_hpcc(mpirun, folder, ways[way]))
    for way, seconds in times.items():
        print(f"{way:9} median {statistics.median(seconds):.2f} s of", *(f"{each:.2f}" for each in seconds))
    ratio = statistics.median(times["--report"]) / statistics.median(times["plain"])
    print(f"--report costs {ratio - 1:+.1%}; the limit is {LIMIT - 1:.0%}")
    return int(ratio >= LIMIT)


if __name__ == "__main__":
    sys.exit(main())
