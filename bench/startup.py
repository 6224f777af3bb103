#!/usr/bin/python3
"""Times a whole job of 4 ranks on 2 hosts, on each kind of network that tests/network/site makes."""
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
NETWORK = ROOT / "tests/network"
SITES = ["docker", "dead_end", "ipv6_only", "mixed_families", "no_names", "dotted"]
RUNS = 5
LIMIT_SECONDS = 1.0


def time_job(actor: str) -> float:
    start = time.monotonic()
    subprocess.run([str(ROOT / "build/bin/mpirun"), "--host", "h0,h1", "-ppn", "2", actor, "report"],
                   check=True, timeout=60, stdout=subprocess.DEVNULL)
    return time.monotonic() - start


def measure(site: str, actor: str) -> int:
    """Runs on h0 of a cluster of its own."""
    for host in ("h0", "h1"):
        subprocess.run(["on", host, "/", str(NETWORK / "site"), site], check=True)
    times = [time_job(actor) for _ in range(RUNS)]
    print(f"{site:16} median {statistics.median(times):.3f} s, worst {max(times):.3f} s")
    return int(max(times) >= LIMIT_SECONDS)


def main() -> int:
    if len(sys.argv) == 3:
        return measure(sys.argv[1], sys.argv[2])
    with tempfile.TemporaryDirectory() as folder:
        actor = f"{folder}/actor"
        subprocess.run([ROOT / "build/bin/mpicc", ROOT / "tests/launcher/actor.c", "-o", actor], check=True)
        return max(subprocess.run([NETWORK / "testnet", "-6", sys.executable, __file__, site, actor],
                                  check=False).returncode for site in SITES)


if __name__ == "__main__":
    sys.exit(main())
