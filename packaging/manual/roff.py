"""Turns the Markdown that docs/ uses into the `man` macros."""
import re

from . import docs


def literal(text: str) -> str:
    return "".join({"\\": r"\e", "-": r"\-", "'": r"\(aq", "`": r"\(ga", "^": r"\(ha", "~": r"\(ti"}.get(
        letter, letter if letter.isascii() else rf"\[u{ord(letter):04X}]") for letter in text)


def line(text: str) -> str:
    """A line that starts with a dot would be a request."""
    return r"\&" + text if text.startswith(".") else text


def inline(text: str) -> str:
    parts = re.split(r"`([^`]+)`|\*\*([^*]+)\*\*|\*([^* ][^*]*)\*", docs.without_links(text))
    forms = ["{}", r"\fB\%{}\fR", r"\fB{}\fR", r"\fI{}\fR"]
    return line("".join(forms[index % 4].format(literal(part)) for index, part in enumerate(parts) if part))


def tagged(tag: str, body: str) -> list[str]:
    return [".TP", tag, *([body] if body else [])]


def table(text: str) -> list[str]:
    """A row becomes a paragraph under its first cell. Cells between that and the last keep their headings."""
    headings, *rows = docs.table(text)
    lines = []
    for first, *between, last in rows:
        notes = "".join(f" ({heading.lower()}: {cell})" for heading, cell in zip(headings[1:], between)
                        if cell)
        lines += tagged(inline(first + notes), inline(last))
    return lines


def block(text: str) -> list[str]:
    if text.startswith("```"):
        return [".IP", ".EX", *(line(literal(each)) for each in text.splitlines()[1:-1]), ".EE"]
    if heading := re.match(r"(##+) (.*)", text):
        return [f".SH {heading[2].upper()}" if heading[1] == "##" else f".SS {inline(heading[2])}"]
    if text.startswith("|"):
        return table(text)
    if text.startswith("- "):
        return [each for item in re.split(r"(?m)^- ", text)[1:]
                for each in (r".IP \(bu 2", inline(" ".join(item.split())))]
    return [".PP", inline(" ".join(text.split()))]


def from_markdown(text: str) -> list[str]:
    blocks = re.findall(r"(?ms)^```.*?^```$|^\S.*?(?=\n\n|\n?\Z)", text)
    return [each for found in blocks for each in block(found)]
