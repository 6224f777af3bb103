#!/usr/bin/python3
"""Reports what a rank costs on one host at 16, 64 and 256 ranks. docs/scale.md explains the figures."""
import statistics
import subprocess
import time
from pathlib import Path

BUILD = Path(__file__).resolve().parent.parent / "build"
RANKS = [16, 64, 256]
RUNS = 3
ROWS = {
    "startup_milliseconds": "Start-up, ms",
    "kib_at_start": "Memory at the start, KiB",
    "kib_with_few_peers": "Memory after talking to four peers, KiB",
    "kib_with_all_peers": "Memory after talking to all, KiB",
    "descriptors": "Descriptors",
    "poll_nanoseconds": "Idle poll, ns",
    "poll_shared_pages": "Shared pages that an idle poll reads",
}


def measure(ranks: int) -> dict[str, float]:
    start = time.clock_gettime(time.CLOCK_MONOTONIC)
    job = subprocess.run([BUILD / "bin/mpirun", "-n", str(ranks), BUILD / "bench/scale"],
                         check=True, timeout=600, stdout=subprocess.PIPE, text=True)
    figures = {name: float(value) for name, value in map(str.split, job.stdout.splitlines())}
    return figures | {"startup_milliseconds": 1000 * (figures["started_at"] - start)}


def main() -> None:
    columns = [[measure(ranks) for _ in range(RUNS)] for ranks in RANKS]
    print("| Ranks |", " | ".join(map(str, RANKS)), "|\n|---|" + "---:|" * len(RANKS))
    for name, title in ROWS.items():
        medians = (statistics.median(run[name] for run in runs) for runs in columns)
        print(f"| {title} |", " | ".join(f"{median:,.0f}" for median in medians), "|")


if __name__ == "__main__":
    main()
