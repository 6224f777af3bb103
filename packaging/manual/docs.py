"""Sections and tables of the pages in docs/."""
import re
import sys
from pathlib import Path

FOLDER = Path(__file__).resolve().parents[2] / "docs"


def section(page: str, heading: str) -> str:
    """The text under the heading, up to the next."""
    text = (FOLDER / page).read_text(encoding="utf-8")
    found = re.search(rf"(?ms)^##+ {re.escape(heading)}\n(.*?)(?=^##+ |\Z)", text)
    if found:
        return found[1]
    print(f"warning: the manual lacks '{heading}', which is no longer in docs/{page}", file=sys.stderr)
    return ""


def table(text: str) -> list[list[str]]:
    """The cells of each row in the text, the headings first."""
    return [[cell.strip().replace("\\|", "|") for cell in re.split(r"(?<!\\)\|", line)[1:-1]]
            for line in text.splitlines() if line.startswith("|") and not line.startswith("|--")]


def named_rows(heading: str) -> dict[str, list[str]]:
    """The settings or the notices."""
    return {name.strip("`"): rest for name, *rest in table(section("settings.md", heading))[1:]}


def without_links(text: str) -> str:
    """A link to another page names its file, which is installed too."""
    return re.sub(r"\[([^][]+)\]\(([^)#]*)[^)]*\)",
                  lambda link: f"{link[1]} (docs/{link[2]})" if link[2] else link[1], text)
