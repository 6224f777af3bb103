"""Times how soon mpirun explains a deadlock, from its own start, on one host and on two."""
import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from peers import Command

TESTS = Path(__file__).resolve().parent.parent / "tests"
SCENES = ["cycle", "head_to_head", "missing_collective", "wrong_tag"]
HOSTS = {"one host": "h0:4", "two hosts": "h0:2,h1:2"}
RUNS = 3
LIMIT_SECONDS = 5.0


def time_to_explain(command: Command) -> float:
    start = time.monotonic()
    said = subprocess.run(command, stderr=subprocess.PIPE, text=True, timeout=60).stderr
    if "hawser: deadlock" not in said:
        sys.exit(f"no explanation: {said}")
    return time.monotonic() - start


def main() -> int:
    if not Path("/run/testnet/bin/on").exists():
        os.execv(TESTS / "network/testnet", ["testnet", sys.executable, *sys.argv])
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--prefix", type=Path, default=Path("build"))
    tools = parser.parse_known_args()[0].prefix.resolve() / "bin"
    slowest = 0.0
    with tempfile.TemporaryDirectory() as folder:
        program = f"{folder}/scenes"
        subprocess.run([tools / "mpicc", "-g", TESTS / "diagnosis/scenes.c", "-o", program], check=True)
        for label, hosts in HOSTS.items():
            for scene in SCENES:
                command: Command = [tools / "mpirun", "--host", hosts, "--set", "end_on_deadlock=1",
                                    program, scene]
                worst = max(time_to_explain(command) for _ in range(RUNS))
                print(f"{scene:20} on {label:10} explained and ended after {worst:.2f} s at worst")
                slowest = max(slowest, worst)
    return int(slowest >= LIMIT_SECONDS)


if __name__ == "__main__":
    sys.exit(main())
