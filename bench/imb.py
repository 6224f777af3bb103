"""Runs the same binaries of IMB-MPI1, IMB-NBC and IMB-RMA on Intel MPI and on Hawser, with 2 ranks.

A ratio is Intel MPI's time over Hawser's for one benchmark and size, each the median of the rounds. The time
is the slowest rank's, and for a nonblocking collective that without computation.
"""
import argparse
import os
import statistics
import subprocess
from pathlib import Path

from peers import Command, installed, isolate, launcher
from plot import plot_ratios

Case = tuple[str, int]
Rows = dict[str, list[float]]

TIME_COLUMNS = ("t[usec]", "t_max[usec]", "t_pure[usec]")
RESOLUTION = 0.01  # IMB prints no finer.
LEAST_RATIO = 0.8


def parse(output: str) -> dict[Case, float]:
    times = {}
    name, columns = "", list[str]()
    for words in map(str.split, output.splitlines()):
        if words[:2] == ["#", "Benchmarking"]:
            name = words[2]
        elif words[:2] == ["#", "MODE:"]:
            name += f" {words[2].lower()}"
        elif "#repetitions" in words:
            columns = words
        elif words and words[0].isdigit() and len(words) >= len(columns) > 0:
            row = dict(zip(columns, words))
            time = next(float(row[column]) for column in TIME_COLUMNS if column in row)
            times[name, int(row.get("#bytes", 0))] = max(time, RESOLUTION)
    return times


def measure(command: Command) -> dict[Case, float]:
    return parse(subprocess.run(command, check=True, text=True, timeout=1800, stdout=subprocess.PIPE,
                                stdin=subprocess.DEVNULL, env=os.environ | {"I_MPI_FABRICS": "shm"}).stdout)


def report(program: str, theirs: list[dict[Case, float]], ours: list[dict[Case, float]]) -> Rows:
    ratios = {case: statistics.median(run[case] for run in theirs)
              / statistics.median(run[case] for run in ours) for case in ours[0]}
    rows = {}
    for name in dict.fromkeys(name for name, _ in ratios):
        by_size = {size: ratio for (each, size), ratio in ratios.items() if each == name}
        rows[name] = list(by_size.values())
        low = " ".join(f"{size}:{ratio:.2f}" for size, ratio in by_size.items() if ratio < LEAST_RATIO)
        print(f"{name:32} geomean {statistics.geometric_mean(by_size.values()):6.2f}  {low}".rstrip())
    worst = min(ratios, key=ratios.__getitem__)
    print(f"{program}: geomean {statistics.geometric_mean(ratios.values()):.2f} of {len(ratios)} cases, "
          f"{sum(ratio < LEAST_RATIO for ratio in ratios.values())} under {LEAST_RATIO}, "
          f"worst {ratios[worst]:.2f} ({worst[0]}, {worst[1]} bytes)\n", flush=True)
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--prefix", type=Path, default=Path("build"))
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--programs", nargs="+", default=["IMB-MPI1", "IMB-NBC", "IMB-RMA"])
    arguments, _ = parser.parse_known_args()  # The rest are for other suites.
    folder = installed("impi") / "bin"
    isolate()
    launchers = [launcher("impi", 2), [arguments.prefix.resolve() / "bin/mpirun", "-n", "2"]]
    rows: Rows = {}
    for program in arguments.programs:
        rounds = [[measure([*start, folder / program]) for start in launchers]
                  for _ in range(arguments.rounds)]
        rows |= report(program, [both[0] for both in rounds], [both[1] for both in rounds])
    plot_ratios(arguments.prefix / "bench/imb.svg", "Intel MPI's time / Hawser's, a dot for each size", rows)


if __name__ == "__main__":
    main()
