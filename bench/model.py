#!/usr/bin/python3
"""Prints each collective's modelled time over its lower bound. docs/scale.md explains the model."""
import argparse
import subprocess
from pathlib import Path

SIMULATE = Path(__file__).resolve().parent.parent / "build/tests/simulate"
KIB, MIB = 1 << 10, 1 << 20
RANKS = [3, 4, 7, 17, 64, 100, 256, 1000, 3000, 4096]
BLOCKS = [8, 512, 4 * KIB, 16 * KIB, 256 * KIB]
VECTORS = [8, 16 * KIB, 256 * KIB, 2 * MIB, 16 * MIB, 64 * MIB]
SIZES = {"barrier": [1], "bcast": VECTORS, "gather": BLOCKS, "scatter": BLOCKS, "allgather": BLOCKS,
         "alltoall": BLOCKS, "reduce": VECTORS, "allreduce": VECTORS, "reduce_scatter": BLOCKS,
         "scan": VECTORS, "exscan": VECTORS}


def cell(collective: str, ranks: int, size: int, setting: str) -> str:
    answer = subprocess.run([str(SIMULATE), "--model", collective, str(ranks), str(size), setting],
                            check=True, timeout=600, stdout=subprocess.PIPE, text=True)
    time, bound = map(float, answer.stdout.split())
    return f"{time / bound:.2f}" if time <= 2 * bound else f"**{time / bound:.2f}**"


def in_words(size: int) -> str:
    return f"{size // MIB} MiB" if size >= MIB else f"{size // KIB} KiB" if size >= KIB else f"{size} B"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--collectives", nargs="+", choices=SIZES, default=list(SIZES))
    parser.add_argument("--ranks", nargs="+", type=int, default=RANKS)
    parser.add_argument("--force", default="", help="a value for the `collectives` setting")
    options = parser.parse_known_args()[0]  # The rest are for other suites.
    print("| Collective | Size |", " | ".join(f"{ranks:,}" for ranks in options.ranks), "|")
    print("|---|---:|" + "---:|" * len(options.ranks))
    for collective in options.collectives:
        for row, size in enumerate(SIZES[collective]):
            cells = (cell(collective, ranks, size, options.force) for ranks in options.ranks)
            name = "" if row else f"`{collective}` "
            words = "" if collective == "barrier" else f"{in_words(size)} "
            print(f"| {name}| {words}|", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
