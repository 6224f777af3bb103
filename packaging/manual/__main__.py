import argparse
import re
import textwrap
from pathlib import Path

from . import completion, docs, pages
from .usage import Usage, ask_programs

SOURCES = Path(__file__).resolve().parents[1]


def put(path: Path, text: str, *aliases: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8")
    for alias in aliases:
        path.with_name(alias).unlink(missing_ok=True)
        path.with_name(alias).symlink_to(path.name)


def filled(template: str, mark: str, text: str) -> str:
    """The template, with the text in place of the mark's line and at its indent."""
    return re.sub(rf"(?m)^( *){mark}$", lambda found: textwrap.indent(text, found[1]),
                  (SOURCES / template).read_text(encoding="utf-8"))


def commented_settings() -> str:
    lines = []
    for name, (default, meaning) in docs.named_rows("Settings").items():
        # A default in words, such as "all", is what the empty value means.
        value = default.strip("`") if default.startswith("`") else ""
        lines += ["", *(f"# {line}" for line in textwrap.wrap(docs.without_links(meaning), 78)),
                  f"#{name} = {value}".rstrip()]
    return "\n".join(lines)


def write_pages(share: Path, version: str, usages: dict[str, Usage], md2man: str) -> None:
    for path in sorted(SOURCES.glob("pages/*.md")):
        source, section = path.read_text(encoding="utf-8"), path.stem[-1]
        if usages or not pages.needs_programs(source):
            first, *aliases = (f"{name}.{section}" for name in pages.names(source))
            page = pages.write(source, section, version, usages, md2man)
            put(share / f"man/man{section}" / first, page, *aliases)


def main() -> None:
    parser = argparse.ArgumentParser(prog="manual")
    parser.add_argument("prefix", type=Path)
    parser.add_argument("version")
    parser.add_argument("--ask-programs", action="store_true", help="the prefix's programs can run here")
    parser.add_argument("--md2man", help="go-md2man, without which there are no manual pages")
    arguments = parser.parse_args()
    share = arguments.prefix / "share"
    usages = ask_programs(arguments.prefix / "bin") if arguments.ask_programs else {}
    if arguments.md2man:
        write_pages(share, arguments.version, usages, arguments.md2man)
    put(share / "hawser/hawser.conf", filled("hawser.conf.in", "@settings@", commented_settings()))
    if usages:
        put(share / "bash-completion/completions/hawser",
            filled("completion.bash", "# @cases@", completion.bash_cases(usages)),
            "mpirun", "mpiexec", "mpirun_rsh")
        put(share / "zsh/site-functions/_hawser",
            filled("completion.zsh", "# @cases@", completion.zsh_cases(usages)))


main()
