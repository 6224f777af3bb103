"""What a program says of itself under `--help`."""
import re
import subprocess
from dataclasses import dataclass, field
from pathlib import Path


@dataclass
class Entry:
    """An option, or a command."""
    names: list[str]
    value: str
    help: str


@dataclass
class Usage:
    synopsis: str
    description: list[str] = field(default_factory=list)
    options: list[Entry] = field(default_factory=list)
    commands: list[Entry] = field(default_factory=list)


def parse(text: str) -> Usage:
    """An entry is a line at indent 2, as in `-n, -np COUNT`, and its help at indent 6."""
    first, _, rest = text.partition("\n")
    usage = Usage(first.removeprefix("Usage: "))
    entry = re.compile(r"(?m)^  ((?:\S+, )*\S+) ?(.*)\n((?:      .*\n)+)")
    for names, value, meaning in entry.findall(rest):
        entries = usage.options if names.startswith("-") else usage.commands
        entries.append(Entry(names.split(", "), value, " ".join(meaning.split())))
    usage.description = [line for line in entry.sub("", rest).splitlines()
                         if line and not re.fullmatch(r"\w+:", line)]
    return usage


def ask_programs(folder: Path) -> dict[str, Usage]:
    """The usage of `mpirun`, of `hawser` and of each `hawser COMMAND`."""
    def ask(program: str, *words: str) -> Usage:
        return parse(subprocess.check_output([folder / program, *words, "--help"], encoding="utf-8"))

    usages = {program: ask(program) for program in ("mpirun", "hawser")}
    for command in usages["hawser"].commands:
        usages[f"hawser {command.names[0]}"] = ask("hawser", command.names[0])
    return usages
