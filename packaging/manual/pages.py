"""A manual page is a file in pages/: a line of its names and purpose, then Markdown. These lines stand
for text that is kept elsewhere:

    @usage PROGRAM          its synopsis
    @options PROGRAM        its options
    @commands PROGRAM       each of its commands, with theirs
    @docs PAGE HEADING      a section of docs/PAGE

go-md2man turns the whole into the `man` macros.
"""
import re
import subprocess

from . import docs
from .usage import Usage


def literal(text: str) -> str:
    """Markdown that reads as this text from `--help`, which has no markup but backquotes."""
    return re.sub(r"(`[^`]*`)|[][\\*_<>]", lambda found: found[1] or "\\" + found[0], text)


def definition(term: str, meaning: str) -> str:
    return f"{term}\n: {meaning}\n\n"


def as_definitions(table: re.Match[str]) -> str:
    """A table is too wide for a terminal. Cells between a row's first and last keep their headings."""
    headings, *rows = docs.table(table[0])
    return "".join(definition(first + "".join(f" ({heading.lower()}: {cell})" for heading, cell
                                              in zip(headings[1:], between) if cell), last)
                   for first, *between, last in rows)


def synopsis(usage: Usage) -> str:
    return re.sub(r"[A-Z]{2,}", r"*\g<0>*", literal(usage.synopsis)) + "\n\n"


def options(usage: Usage, *left_out: str) -> str:
    return "".join(definition(", ".join(f"**{name}**" for name in option.names)
                              + (f" *{literal(option.value)}*" if option.value else ""), literal(option.help))
                   for option in usage.options if option.names[-1] not in left_out)


def commands(program: str, usages: dict[str, Usage]) -> str:
    text = ""
    for name in (f"{program} {command.names[0]}" for command in usages[program].commands):
        description = literal(" ".join(usages[name].description))
        text += f"### {name}\n\n{synopsis(usages[name])}{description}\n\n{options(usages[name], '--help')}"
    return text


def expand(directive: str, rest: str, usages: dict[str, Usage]) -> str:
    if directive == "usage":
        return synopsis(usages[rest])
    if directive == "options":
        return options(usages[rest])
    if directive == "commands":
        return commands(rest, usages)
    return docs.section(*rest.split(" ", 1))


def names(source: str) -> list[str]:
    return source.partition(" - ")[0].split(", ")


def needs_programs(source: str) -> bool:
    return bool(re.search(r"(?m)^@(usage|options|commands) ", source))


def write(source: str, section: str, version: str, usages: dict[str, Usage], md2man: str) -> str:
    title, _, body = source.partition("\n")
    body = re.sub(r"(?m)^@(\w+) (.*)$", lambda line: expand(line[1], line[2], usages), body)
    body = re.sub(r"(?m)(^\|.*\n)+", as_definitions, docs.without_links(body))
    body = re.sub(r"(?m)^## .*", lambda heading: heading[0].upper(), body)
    head = f'# {names(source)[0].upper()} {section} "" "Hawser {version}" "Hawser Manual"\n\n## NAME\n\n'
    return subprocess.check_output([md2man], input=f"{head}{literal(title)}\n{body}", encoding="utf-8")
