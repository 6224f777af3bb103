"""Reads spec/constants.txt."""
from dataclasses import dataclass

from .procedures import SPEC, entries

FACES = ["standard", "mpich", "openmpi"]


@dataclass(frozen=True)
class Constant:
    name: str
    group: str
    c_type: str  # Empty for an int.
    values: dict[str, str]  # By face, for the faces that have it.
    inside: str  # Its value in api/, which may be empty if it only exists in a face.


def read_constants() -> list[Constant]:
    constants = []
    group = c_type = ""
    for entry in entries(SPEC / "constants.txt"):
        name, *columns = entry.split()
        if name.startswith("["):
            group, c_type = name.strip("[]"), "".join(columns)
            continue
        if len(columns) - len(FACES) not in (0, 1):
            raise ValueError(f"{name} has {len(columns)} values")
        values = {face: value for face, value in zip(FACES, columns) if value != "-"}
        inside = columns[-1] if len(columns) > len(FACES) else values.get("standard", "")
        constants.append(Constant(name, group, c_type, values, inside))
    return constants


def without_aliases(constants: list[Constant]) -> list[Constant]:
    """Those that api/ knows, each under the first of its names."""
    first: dict[tuple[str, str], Constant] = {}
    for constant in constants:
        if constant.inside:
            first.setdefault((constant.group, constant.inside), constant)
    return list(first.values())
