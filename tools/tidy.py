"""Usage: tidy.py BUILD FILE...    Runs clang-tidy on every core, once for each file."""
import json
import os
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

GCC_ONLY = ("-flto", "-fno-fat-lto", "-fno-tree-", "-Werror")


def compiler_flags(build: Path) -> dict[Path, list[str]]:
    flags: dict[Path, list[str]] = {}
    for entry in json.loads((build / "compile_commands.json").read_text()):
        words = shlex.split(entry["command"])
        kept = [word for word in words[1:words.index("-o")] if not word.startswith(GCC_ONLY)]
        flags.setdefault(Path(entry["file"]).resolve(), kept)
    return flags


def main(build: Path, files: list[Path]) -> int:
    flags = compiler_flags(build)
    # Programs that are built as users build theirs: with mpicc, or with another MPI's wrapper.
    by_wrapper = ["-Wall", "-Wextra", "-isystem", str(build / "include"), "-Itests/mpi"]

    def passes(file: Path) -> bool:
        command = ["clang-tidy", "--quiet", str(file), "--", *flags.get(file.resolve(), by_wrapper)]
        done = subprocess.run(command, capture_output=True, text=True)
        if done.returncode:
            print(done.stdout + done.stderr, flush=True)
        return done.returncode == 0

    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        failed = list(pool.map(passes, files)).count(False)
    print(f"clang-tidy: {len(files) - failed} of {len(files)} files are clean")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]), [Path(name) for name in sys.argv[2:]]))
