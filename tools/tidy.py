"""Usage: tidy.py BUILD FILE...    Runs clang-tidy on every core, so that it sees each file once.

Most of clang-tidy's time goes on the standard headers, so files that the build compiles as one are checked
as one. They are copied end to end, because some checks pass over what is merely included.
"""
import json
import os
import re
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

GCC_ONLY = ("-flto", "-fno-fat-lto", "-ffat-lto", "-fno-tree-", "-Werror", "-Winvalid-pch",
            "-Wno-subobj", "-Wa,")


@dataclass
class Unit:
    files: list[Path]
    flags: list[str]


def compiled_units(build: Path) -> list[Unit]:
    units = []
    for entry in json.loads((build / "compile_commands.json").read_text()):
        words = shlex.split(entry["command"])
        if "-include" in words:  # clang cannot read GCC's precompiled header.
            del words[words.index("-include"):words.index("-include") + 2]
        file = Path(entry["file"])
        names = re.findall(r'#include "(.+)"', file.read_text()) if file.parent.name == "Unity" else [file]
        flags = [word for word in words[1:words.index("-o")] if not word.startswith(GCC_ONLY)]
        units.append(Unit([Path(name).resolve() for name in names], flags))
    return units


def anchored(line: str, folder: Path) -> str:
    """An #include of a neighbour must still find it from the copy."""
    named = re.fullmatch(r'#include "(.+)"', line)
    return f'#include "{folder / named[1]}"' if named and (folder / named[1]).exists() else line


def join(files: list[Path], joined: Path) -> list[str]:
    """Returns where each line of `joined` comes from."""
    lines: list[str] = []
    origins: list[str] = []
    included: set[str] = set()
    for file in files:
        own = [anchored(line, file.parent) for line in file.read_text().splitlines()]
        lines += ["" if line in included else line for line in own]
        origins += [f"{file}:{number + 1}" for number in range(len(own))]
        included |= {line for line in own if line.startswith("#include")}
    joined.parent.mkdir(exist_ok=True)
    joined.write_text("\n".join(lines) + "\n")
    return origins


def passes(unit: Unit, joined: Path) -> bool:
    file, origins = (unit.files[0], []) if len(unit.files) == 1 else (joined, join(unit.files, joined))
    command = ["clang-tidy", "--quiet", "--config-file=.clang-tidy", str(file), "--", *unit.flags]
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode:
        places = re.escape(str(joined)) + r":(\d+)"
        print(re.sub(places, lambda place: origins[int(place[1]) - 1], done.stdout + done.stderr), flush=True)
    return done.returncode == 0


def main(build: Path, files: set[Path]) -> int:
    units, left = [], set(files)
    for unit in compiled_units(build):
        if wanted := [file for file in unit.files if file in left]:
            units.append(Unit(wanted, unit.flags))
            left -= set(wanted)
    # Programs that are built as users build theirs: with mpicc, or with another MPI's wrapper.
    by_wrapper = ["-Wall", "-Wextra", "-isystem", str(build / "include"), "-Itests/mpi"]
    units += [Unit([file], by_wrapper) for file in left]
    units.sort(key=lambda unit: -len(unit.files))

    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        verdicts = list(pool.map(passes, units, (build / f"tidy/{n}.cpp" for n in range(len(units)))))
    print(f"clang-tidy: {len(files)} files in {len(units)} units, {verdicts.count(False)} with findings")
    return 0 if all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]).resolve(), {Path(name).resolve() for name in sys.argv[2:]}))
