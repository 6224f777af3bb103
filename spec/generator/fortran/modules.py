"""Writes each face's mpif.h, and its modules mpi and mpi_f08."""
from collections.abc import Iterator
from itertools import groupby

from ..constants import Constant
from ..kinds import HANDLES, Family
from ..procedures import Form, Procedure
from .data import SENTINELS, addresses
from .interfaces import callback_interface, interface, result_type
from .names import ATTRIBUTE_CALLBACKS, MOST_DIMENSIONS, OWNERS, SIZEOFS, f08_names, sizeof_name
from .routines import Routine

# Old programs name these two, which the standard ABI has dropped.
BOUNDS = ["MPI_LB", "MPI_UB"]
# And these combiners, which no datatype has.
OLD_COMBINERS = {"HVECTOR": {"standard": 121, "mpich": 5, "openmpi": 4},
                 "HINDEXED": {"standard": 122, "mpich": 8, "openmpi": 7},
                 "STRUCT": {"standard": 123, "mpich": 11, "openmpi": 10}}
PUBLIC_FIELDS = " :: MPI_SOURCE, MPI_TAG, MPI_ERROR"
STATUS_FIELDS = {"standard": [PUBLIC_FIELDS, ", private :: internal(5)"],
                 "mpich": [" :: count_lo, count_hi_and_cancelled", PUBLIC_FIELDS],
                 "openmpi": [PUBLIC_FIELDS, ", private :: internal(3)"]}
FOREIGN_MODULES = {"mpich": ["mpi_f08_types", "mpi_constants"], "openmpi": ["mpi_f08_types", "mpi_types"]}


def numbers(constants: list[Constant], face: str) -> Iterator[tuple[str, str, int]]:
    """Each constant's name, group and value."""
    for name in ["ADDRESS", "COUNT", "OFFSET"]:
        yield f"MPI_{name}_KIND", "kind", 8
    yield "MPI_INTEGER_KIND", "kind", 4
    for name, values in OLD_COMBINERS.items():
        yield f"MPI_COMBINER_{name}_INTEGER", "combiner", values[face]
    for constant in constants:
        name, group = constant.name, constant.group
        text = constant.values.get(face, constant.inside if name in BOUNDS else None)
        if text is None or name.startswith("MPI_T_"):
            continue
        if group == "fortran_status":  # Indices count from 1.
            yield name.replace("_F_", "_"), group, int(text) + (name != "MPI_F_STATUS_SIZE")
        elif group in [*HANDLES, "offset"] or not constant.c_type:
            value = int(text.rpartition(":")[2], 0)
            value -= group == "limit" and name.startswith("MPI_MAX_")  # Strings have no terminator.
            value += face == "mpich" and group == "keyval" and name != "MPI_KEYVAL_INVALID"
            yield name, group, value - (1 << 32) if value >= 1 << 31 else value


def parameters(constants: list[Constant], f08: bool, face: str) -> Iterator[str]:
    """In statements that fit both source forms."""
    for name, group, value in numbers(constants, face):
        if f08 and group in HANDLES:
            yield f"TYPE(MPI_{group.capitalize()}), PARAMETER :: {name} = MPI_{group.capitalize()}({value})"
        else:
            yield f"INTEGER{'(KIND=MPI_OFFSET_KIND)' if group == 'offset' else ''} {name}"
            yield f"PARAMETER ({name} = {value})"
    for name in ["MPI_SUBARRAYS_SUPPORTED", "MPI_ASYNC_PROTECTS_NONBLOCKING"]:
        yield f"LOGICAL {name}"
        yield f"PARAMETER ({name} = {'.TRUE.' if f08 and face != 'openmpi' else '.FALSE.'})"


def sentinels(f08: bool, face: str) -> Iterator[str]:
    shapes = {"errcodes_ignore": "(1)", "argv_null": "(1)", "argvs_null": "(1, 1)", "unweighted": "(1)",
              "weights_empty": "(1)", "status_ignore": "" if f08 else "(MPI_STATUS_SIZE)",
              "statuses_ignore": "(1)" if f08 else "(MPI_STATUS_SIZE, 1)"}

    def place(sentinel: str) -> tuple[str, int]:
        symbol, _, offset = addresses(sentinel, face)[f08].partition(" + ")
        return symbol, int(offset or 0)

    # Those that share a common block are named in the order in which they lie there.
    for sentinel in sorted(SENTINELS, key=place):
        name, symbol = f"MPI_{sentinel.upper()}", place(sentinel)[0]
        element = "CHARACTER" if sentinel.startswith("argv") else "INTEGER"
        if f08 and sentinel.startswith("status"):
            element = "TYPE(MPI_Status)"
        yield f"{element} {name}{shapes.get(sentinel, '')}"
        yield f"COMMON /{symbol[:-1]}/ {name}" if symbol.endswith("_") else f'BIND(C, NAME="{symbol}") {name}'


def external_callbacks() -> Iterator[str]:
    for family in ["", *(f"{owner}_" for owner in OWNERS)]:
        yield from (f"EXTERNAL MPI_{family}{callback}".upper() for callback in ATTRIBUTE_CALLBACKS)
    yield "EXTERNAL MPI_CONVERSION_FN_NULL"


def guard(name: str, elements: dict[str, str]) -> Iterator[str]:
    """Is ambiguous, and so fails to compile, if two types are the same. A program may have redefined KIND."""
    yield f"INTERFACE HAWSER_NEEDS_{name}"
    for specific, element in elements.items():
        yield from [f"SUBROUTINE HAWSER_{specific}(I)", f"{element} I", "END SUBROUTINE"]
    yield "END INTERFACE"


def guards() -> Iterator[str]:
    yield from guard("4_BYTE_INTEGERS", {"DEFAULT_INTEGER": "INTEGER", "8_BYTE_INTEGER": "INTEGER(8)"})
    # -freal-8-real-N leaves no way to declare what MPI_WTIME returns.
    yield from guard("8_BYTE_REALS", {"KIND_8": "INTEGER(1 + MIN(1, ABS(KIND(1.0_8) - 8)))",
                                      "OTHER_KIND": "INTEGER(2)"})


def sizeof_interface(face: str) -> Iterator[str]:
    """-freal-4-real-N turns kind 4 into another. Its specifics then step aside, by the kind of their SIZE."""
    if face not in MOST_DIMENSIONS:
        return
    yield "INTERFACE MPI_SIZEOF"
    for name, (element, _) in SIZEOFS.items():
        for dimensions in range(MOST_DIMENSIONS["standard"] + 1):
            yield f"SUBROUTINE {sizeof_name(name, dimensions).upper()}(X, SIZE, IERROR)"
            yield f"{element} X({'1, ' * (dimensions - 1)}*)" if dimensions else f"{element} X"
            promotable = element in ("REAL(4)", "COMPLEX(4)")
            yield f"INTEGER{'(MIN(KIND(X), 8))' if promotable else ''} SIZE"
            yield from ["INTEGER IERROR", "END SUBROUTINE"]
    yield "END INTERFACE"


def include_file(constants: list[Constant], routines: list[Routine], face: str) -> Iterator[str]:
    lines = [*guards(), *parameters(constants, False, face), *sentinels(False, face), *external_callbacks(),
             *sizeof_interface(face)]
    for routine in routines:
        for name in [routine.name.upper(), f"P{routine.name.upper()}"] if routine.is_function else []:
            lines += [f"{result_type(routine).upper()} {name}", f"EXTERNAL {name}"]
    yield from (f"      {line}" for line in lines)


def derived_types(status_fields: list[str]) -> Iterator[str]:
    for name in HANDLES:
        yield f"type, bind(C) :: MPI_{name.capitalize()}\n  integer(c_int) :: MPI_VAL\nend type"
    yield "type, bind(C) :: MPI_Status"
    yield from (f"  integer(c_int){field}" for field in status_fields)
    yield "end type"


def sizeof_specifics() -> Iterator[tuple[str, str, int]]:
    """Each one's name, declaration and answer. flang 19 cannot define one for all dimensions at once."""
    for name, (element, size) in SIZEOFS.items():
        for dimensions in range(MOST_DIMENSIONS["standard"] + 1):
            shape = f"({'1, ' * (dimensions - 1)}*)" if dimensions else ""
            yield f"hawser_sizeof_{name}_{dimensions}", f"{element}, intent(in) :: x{shape}", size


def sizeof_procedures() -> Iterator[str]:
    for name, declaration, size in sizeof_specifics():
        yield f"subroutine {name}(x, size, ierror)\n  {declaration}"
        yield "  integer, intent(out) :: size\n  integer, optional, intent(out) :: ierror"
        yield f"  size = {size}\n  if (present(ierror)) ierror = 0\nend subroutine"


def types_module(face: str) -> Iterator[str]:
    """The other faces' libraries have no MPI_Sizeof that takes any type, so theirs is here."""
    yield "module hawser_types\nuse, intrinsic :: iso_c_binding, only: c_int\nimplicit none\nprivate :: c_int"
    yield from derived_types(STATUS_FIELDS[face])
    relations = {"==": "equal", "/=": "unequal"}
    for operator, word in relations.items():
        yield f"interface operator({operator})"
        yield from (f"  module procedure {name}_{word}" for name in HANDLES)
        yield "end interface"
        yield from (f"private :: {name}_{word}" for name in HANDLES)
    if face != "standard":
        for name, _, _ in sizeof_specifics():
            yield f"interface MPI_Sizeof\n  module procedure {name}\nend interface\nprivate :: {name}"
    yield "contains"
    yield from sizeof_procedures() if face != "standard" else []
    for operator, word in relations.items():
        for name in HANDLES:
            yield f"elemental logical function {name}_{word}(left, right)"
            yield f"  type(MPI_{name.capitalize()}), intent(in) :: left, right"
            yield f"  {name}_{word} = left%MPI_VAL {operator} right%MPI_VAL\nend function"
    yield "end module\n"


def foreign_modules(face: str) -> Iterator[str]:
    """A program that puts a handle in a polymorphic variable imports its type's description."""
    words = 5 if face == "mpich" else 6
    for module in FOREIGN_MODULES[face]:
        yield f"module {module}\nuse, intrinsic :: iso_c_binding, only: c_int"
        yield from derived_types([f" :: words({words})"])
        yield "end module"


def mpi_module(constants: list[Constant], routines: list[Routine], face: str) -> Iterator[str]:
    yield "module mpi\nuse hawser_types\nimplicit none"
    yield from [*parameters(constants, False, face), *sentinels(False, face), *external_callbacks()]
    for routine in routines:
        # Programs disagree on the kinds of integer that the removed procedures take.
        if routine.form.wide or routine.procedure.chapter == "removed":
            continue
        for name in [routine.name, f"P{routine.name}"]:
            is_sizeof = routine.procedure.name == "Sizeof"
            yield f"interface {name if routine.allocates or is_sizeof else ''}"
            yield from interface(routine, f"{name}_f08ts" if is_sizeof else name, is_sizeof)
            if routine.allocates:
                yield from interface(routine, f"{name}_cptr", False, with_pointer=True)
            yield "end interface"
    yield "end module\n"


def f08_callbacks(callbacks: list[Procedure], face: str) -> Iterator[str]:
    yield "abstract interface"
    for callback in callbacks:
        if not callback.name.startswith(("T_", "Copy_", "Delete_")):
            for form in callback.forms(face):
                yield from callback_interface(Routine(form), form.name)
    yield "end interface"
    for owner in OWNERS:
        for name in ATTRIBUTE_CALLBACKS:
            role = "delete" if "delete" in name else "copy"
            yield f"procedure(MPI_{owner}_{role}_attr_function) :: MPI_{owner}_{name}"
    for suffix in [""] if face == "openmpi" else ["", "_c"]:
        yield f"procedure(MPI_Datarep_conversion_function{suffix}) :: MPI_CONVERSION_FN_NULL{suffix}"


def generic_name(routine: Routine) -> str:
    """Empty for a _c form that is the plain one in Fortran."""
    if not routine.form.wide or any(each.kind.family is Family.FUNCTION for each in routine.parameters):
        return routine.name
    return Form(routine.procedure, False).name if routine.is_overload else ""


def f08_module(constants: list[Constant], callbacks: list[Procedure],
               routines: list[Routine], face: str) -> Iterator[str]:
    yield "module mpi_f08\nuse hawser_types\nimplicit none"
    yield from [*parameters(constants, True, face), *sentinels(True, face), *f08_callbacks(callbacks, face)]
    for prefix in ("", "P"):
        for name, specifics in groupby((each for each in routines if not each.is_old), generic_name):
            if name:
                yield f"interface {prefix}{name}"
                for each in specifics:
                    symbol = f08_names(each, prefix + each.name, face)[0]
                    yield from interface(each, symbol.removesuffix("_"), True, face=face)
                yield "end interface"
    yield "end module"


def own_modules(constants: list[Constant], callbacks: list[Procedure], routines: list[Routine],
                face: str) -> Iterator[str]:
    """Any compiler may build these, and it must not have been told to change the default kinds."""
    routines = [each for each in routines if face == "standard" or each.procedure.name != "Sizeof"]
    yield from ["module hawser_kinds", *guards(), "end module\n"]
    yield from types_module(face)
    yield from mpi_module(constants, routines, face)
    yield from f08_module(constants, callbacks, routines, face)
