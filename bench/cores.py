#!/usr/bin/python3
"""Prints the modelled times of short collectives on a large host. docs/scale.md explains the model."""
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

SIMULATE = Path(__file__).resolve().parent.parent / "build/tests/simulate_cores"
BETWEEN_PACKAGES = 480


def modelled(*words: str | int) -> list[int]:
    done = subprocess.run([SIMULATE, *map(str, words)], check=True, timeout=900, stdout=subprocess.PIPE)
    return [int(number) for number in done.stdout.split()]


def row(collective: str, cores: int) -> str:
    late, together, same, messages = (modelled(collective, cores, 8, *how)[0] for how in [
        ("slots", "one-late"), ("slots", "together"), ("same-by-messages", "together"),
        ("messages", "together")])
    return (f"| `{collective}` | {cores} | {late:,} ({late / 2 / BETWEEN_PACKAGES:.2f}) | "
            f"{together:,} ({together / BETWEEN_PACKAGES:.2f}) | {same:,} ({same / together:.1f}) | "
            f"{messages:,} ({messages / together:.1f}) |")


def main() -> None:
    print("| Call | Cores | One is late | Together | The same steps as messages | Without slots |")
    print("|---|--:|--:|--:|--:|--:|")
    with ThreadPoolExecutor(2) as pool:
        crossing = pool.submit(modelled, "bcast", 128, 1 << 20, "slots", "together")
        for each in [pool.submit(row, collective, cores)
                     for collective in ["barrier", "bcast", "allreduce"] for cores in [128, 256]]:
            print(each.result(), flush=True)
        print(f"\nA broadcast of 1 MiB takes {crossing.result()[1]:,} bytes between the packages.")


if __name__ == "__main__":
    main()
