"""Prints docs/options.md from `mpirun --help all`: python3 -m manual.option_tables MPIRUN."""
import subprocess
import sys

from .usage import Entry, parse

REFUSED = "Refused: "
PAGE = """# Every option of mpirun

`mpirun --help all` prints the same. An option takes one dash or two, and its value may follow `=`.
[mpirun](mpirun.md) and [Switching](switching.md) say more about many of them.

## Its own

{own}

## Other launchers'

These come from Open MPI 4 and 5, Hydra and Intel MPI.

{others}

## Refused

{refused}
"""


def table(heading: str, entries: list[Entry]) -> str:
    def row(entry: Entry) -> str:
        names = ", ".join(f"`{name}`" for name in entry.names) + (f" `{entry.value}`" if entry.value else "")
        return f"| {names} | {entry.help.removeprefix(REFUSED)} |"

    return "\n".join([f"| Option | {heading} |", "|---|---|", *map(row, entries)])


def page(mpirun: str) -> str:
    def listed(*more: str) -> list[Entry]:
        return parse(subprocess.check_output([mpirun, "--help", *more], encoding="utf-8")).options

    own = listed()
    others = listed("all")[len(own):]
    refused = [each for each in others if each.help.startswith(REFUSED)]
    return PAGE.format(own=table("Meaning", own), refused=table("Why, or what to do", refused),
                       others=table("Meaning", [each for each in others if each not in refused]))


if __name__ == "__main__":
    print(page(sys.argv[1]), end="")
