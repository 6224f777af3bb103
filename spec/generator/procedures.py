"""Reads spec/procedures/ and spec/callbacks.txt, and spells their entries in C."""
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from .kinds import KINDS, Family, Kind

SPEC = Path(__file__).resolve().parent.parent
FLAGS = set("as conversion custom extension hot local only returns variadic width".split())
PARAMETER = re.compile(r"(wide )?(root )?(?:(out|inout) )?(\w+) (\w+)(?:\[(\w+|\*)\])?")


@dataclass(frozen=True)
class Parameter:
    name: str
    kind: Kind
    direction: str
    length: str  # Empty for a scalar, and "*" if no one parameter gives it.
    root_only: bool
    wide_only: bool

    @property
    def is_array(self) -> bool:
        return bool(self.length) and self.kind.name != "string"

    def declaration(self, element: str) -> str:
        """This parameter in C or C++, given the type of one of its values."""
        const = "const " if self.direction == "in" else ""
        if self.kind.name == "range":
            return f"{element} {self.name}[][3]"
        if self.kind.name == "weight":  # GCC warns where MPI_UNWEIGHTED is passed for a declared array.
            return f"{const}{element}* {self.name}"
        if self.is_array:
            return f"{const}{element} {self.name}[]"
        if self.kind.name in ("buffer", "string"):
            return f"{const}{element} {self.name}"
        if self.kind.family is Family.STATUS:
            return f"{const}{element}* {self.name}"
        by_value = self.direction == "in" or self.kind.family is Family.POINTER
        return f"{element}{'' if by_value else '*'} {self.name}"


@dataclass(frozen=True)
class Procedure:
    name: str
    chapter: str
    parameters: list[Parameter]
    flags: dict[str, str]

    @property
    def returns(self) -> Kind:
        return KINDS[self.flags.get("returns", "error")]

    @property
    def has_api_function(self) -> bool:
        return not self.flags.keys() & {"as", "conversion", "local"}

    def forms(self, face: str) -> list["Form"]:
        if face not in self.flags.get("only", face).split(","):
            return []
        has_wide_form = face != "openmpi" and any(parameter.kind.wide for parameter in self.parameters)
        return [Form(self, False), Form(self, True)] if has_wide_form else [Form(self, False)]


@dataclass(frozen=True)
class Form:
    """A procedure's plain or _c form: one C function."""
    procedure: Procedure
    wide: bool

    @property
    def name(self) -> str:
        return f"MPI_{self.procedure.name}{'_c' if self.wide else ''}".replace("MPI_X_", "MPIX_")

    @property
    def parameters(self) -> list[Parameter]:
        return [parameter for parameter in self.procedure.parameters if self.wide or not parameter.wide_only]

    def signature(self, prefix: str = "") -> str:
        declarations = [parameter.declaration(self.wide and parameter.kind.wide or parameter.kind.c)
                        for parameter in self.parameters]
        if "variadic" in self.procedure.flags:
            declarations.append("...")
        return f"{self.procedure.returns.c} {prefix}{self.name}({', '.join(declarations) or 'void'})"


def entries(path: Path) -> Iterator[str]:
    """The file's lines, without comments, and with indented lines joined to the one before."""
    text = re.sub(r"#.*", "", path.read_text())
    return filter(None, map(str.strip, re.sub(r"\n +", " ", text).splitlines()))


def parse_parameter(text: str) -> Parameter:
    match = PARAMETER.fullmatch(text)
    if not match or match[4] not in KINDS:
        raise ValueError(f"cannot read the parameter '{text}'")
    wide, root, direction, kind, name, length = match.groups("")
    return Parameter(name, KINDS[kind], direction or "in", length, bool(root), bool(wide))


def parse_procedure(entry: str, chapter: str) -> Procedure:
    match = re.fullmatch(r"(\w+)\((.*)\)(.*)", entry)
    if not match:
        raise ValueError(f"cannot read the procedure '{entry}'")
    flags = {name: value for name, _, value in (flag.partition("=") for flag in match[3].split())}
    if unknown := flags.keys() - FLAGS:
        raise ValueError(f"{match[1]} has the unknown flag '{min(unknown)}'")
    parameters = [parse_parameter(text) for text in match[2].split(", ") if text]
    return Procedure(match[1], chapter, parameters, flags)


def read(path: Path) -> list[Procedure]:
    return [parse_procedure(entry, path.stem) for entry in entries(path)]


def read_procedures() -> list[Procedure]:
    return [procedure for path in sorted(SPEC.glob("procedures/*.txt")) for procedure in read(path)]


def read_callbacks() -> list[Procedure]:
    return read(SPEC / "callbacks.txt")


def forms(procedures: list[Procedure], face: str) -> list[Form]:
    return [form for procedure in procedures for form in procedure.forms(face)]
