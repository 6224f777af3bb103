"""Writes the text that docs/unsupported.md must have."""
import textwrap
from collections.abc import Iterator
from itertools import groupby

from .procedures import Procedure

OPENING = """\
# Procedures that Hawser does not have yet

Each procedure below is exported, with its `_c` form if it has one, so a program that mentions it links
and loads. Calling it raises `MPI_ERR_UNSUPPORTED_OPERATION` on the call's communicator, or on
`MPI_COMM_SELF` if it takes none, and the default error handler prints the procedure's name.

This page follows the `unwritten` marks in `spec/procedures/`. After changing one, build, and copy
`build/generated/unsupported.md` here."""


def unsupported_page(procedures: list[Procedure]) -> Iterator[str]:
    yield OPENING
    unwritten = [procedure for procedure in procedures if "unwritten" in procedure.flags]
    for chapter, members in groupby(unwritten, lambda procedure: procedure.chapter):
        yield f"\n## {chapter.replace('_', ' ').capitalize()}\n"
        yield textwrap.fill(", ".join(f"`MPI_{procedure.name}`" for procedure in members), 110)
