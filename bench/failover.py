"""Measure the pause after each kind of link fault, and what a second rail adds to bandwidth.

    python3 bench/failover.py [--prefix build] [--rate 400mbit] [--repeats 3]

It runs checked traffic between two hosts made of network namespaces (tests/network/testnet), so it
needs root or unprivileged user namespaces. A pause is the longest round of messages around a fault.
"""
import argparse
import contextlib
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

NETWORK_TESTS = Path(__file__).resolve().parent.parent / "tests/network"
# Words for `rail`: the fault, and its cure.
FAULTS = {
    "nothing": ("heal h1 0", "heal h1 0"),
    "reset": ("reset h1 0", "heal h1 0"),
    "down on rank 0's host": ("down h0 0", "up h0 0"),
    "down on rank 1's host": ("down h1 0", "up h1 0"),
    "black hole": ("blackhole h1 0", "heal h1 0"),
    "black hole, inward": ("blackhole h1 0 in", "heal h1 0"),
    "black hole, outward": ("blackhole h1 0 out", "heal h1 0"),
}
SECONDS_TO_RECONNECT = 2.5
SECONDS_OF_BULK = 2

# Gives the longest round in seconds, and bytes per second, since it was last called.
Report = Callable[[], tuple[float, float]]


def rail(words: str) -> None:
    subprocess.run(["rail", *words.split()], check=True, stdout=subprocess.DEVNULL)


@contextlib.contextmanager
def traffic(prefix: Path, program: Path, kind: str, interfaces: str = "") -> Iterator[Report]:
    command = [str(prefix / "bin/mpirun"), "--host", "h0,h1", str(program), kind]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE,
                          text=True, env=os.environ | {"HAWSER_INTERFACES": interfaces}) as job:
        def report() -> tuple[float, float]:
            assert job.stdin and job.stdout
            print(file=job.stdin, flush=True)
            words = job.stdout.readline().split()
            if not words:
                sys.exit(f"the job ended early: {job.communicate()[1]}")
            return float(words[0]), float(words[1])

        report()
        yield report
        errors = job.communicate()[1]
    if job.returncode != 0:
        sys.exit(f"the job failed: {errors}")


def longest_pause(report: Report, fault: str, cure: str) -> float:
    report()
    rail(fault)
    pause = report()[0]
    rail(cure)
    time.sleep(SECONDS_TO_RECONNECT)
    return pause


def bandwidth(prefix: Path, program: Path, interfaces: str) -> float:
    with traffic(prefix, program, "bulk", interfaces) as report:
        time.sleep(SECONDS_OF_BULK)
        return report()[1]


def measure(prefix: Path, program: Path, rate: str, repeats: int) -> None:
    with traffic(prefix, program, "mixed") as report:
        for name, (fault, cure) in FAULTS.items():
            pause = max(longest_pause(report, fault, cure) for _ in range(repeats))
            print(f"{name:24} {pause * 1e3:8.1f} ms", flush=True)
    for place in "h0 0", "h0 1", "h1 0", "h1 1":
        rail(f"rate {place} {rate}")
    one, two = (bandwidth(prefix, program, interfaces) for interfaces in ("rail0", "rail0,rail1"))
    print(f"one rail at {rate}: {one / 1e6:.1f} MB/s; two: {two / 1e6:.1f} MB/s; ratio {two / one:.2f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--prefix", type=Path, default=Path("build"))
    parser.add_argument("--rate", default="400mbit", help="of each rail, for the bandwidth")
    parser.add_argument("--repeats", type=int, default=3, help="of each fault; the worst is shown")
    parser.add_argument("--inside", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if not options.inside:
        os.execv(NETWORK_TESTS / "testnet", ["testnet", sys.executable, *sys.argv, "--inside"])
    prefix = options.prefix.resolve()
    with tempfile.TemporaryDirectory() as folder:
        program = Path(folder) / "traffic"
        subprocess.run([prefix / "bin/mpicc", "-O2", NETWORK_TESTS / "traffic.c", "-o", program], check=True)
        measure(prefix, program, options.rate, options.repeats)


if __name__ == "__main__":
    main()
