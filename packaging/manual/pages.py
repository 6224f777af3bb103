"""A manual page is a file in pages/: a line of its names and purpose, then Markdown. These lines stand
for text that is kept elsewhere:

    @usage PROGRAM          its synopsis
    @options PROGRAM        its options
    @commands PROGRAM       each of its commands, with theirs
    @docs PAGE HEADING      a section of docs/PAGE
"""
import re

from . import docs, roff
from .usage import Usage


def synopsis(usage: Usage) -> list[str]:
    return [".PP", re.sub(r"[A-Z]{2,}", r"\\fI\g<0>\\fR", roff.literal(usage.synopsis))]


def options(usage: Usage, *left_out: str) -> list[str]:
    lines = []
    for option in usage.options:
        if option.names[-1] not in left_out:
            names = ", ".join(rf"\fB{roff.literal(name)}\fR" for name in option.names)
            value = rf" \fI{roff.literal(option.value)}\fR" if option.value else ""
            lines += roff.tagged(names + value, roff.inline(option.help))
    return lines


def commands(program: str, usages: dict[str, Usage]) -> list[str]:
    lines = []
    for command in usages[program].commands:
        name = f"{program} {command.names[0]}"
        usage = usages[name]
        description = roff.inline(" ".join(" ".join(usage.description).split()))
        lines += [f".SS {name}", *synopsis(usage), ".PP", description, *options(usage, "--help")]
    return lines


def expand(part: str, usages: dict[str, Usage]) -> list[str]:
    directive, _, rest = part.partition(" ")
    if directive == "@usage":
        return synopsis(usages[rest])
    if directive == "@options":
        return options(usages[rest])
    if directive == "@commands":
        return commands(rest, usages)
    return roff.from_markdown(docs.section(*rest.split(" ", 1)) if directive == "@docs" else part)


def names(source: str) -> list[str]:
    return source.partition(" - ")[0].split(", ")


def needs_programs(source: str) -> bool:
    return bool(re.search(r"(?m)^@(usage|options|commands) ", source))


def write(source: str, section: str, version: str, usages: dict[str, Usage]) -> str:
    title, _, body = source.partition("\n")
    lines = [f'.TH {names(source)[0].upper()} {section} "" "Hawser {version}" "Hawser Manual"',
             ".nh", ".ad l", ".SH NAME", roff.literal(title)]
    for part in re.split(r"(?m)^(@.*)$", body):
        lines += expand(part, usages)
    return re.sub(r"(?m)^(\.S[HS] .*\n)\.PP\n", r"\1", "\n".join(lines) + "\n")
