"""Spells one procedure's interface in Fortran."""
from collections.abc import Iterator

from ..kinds import Family
from ..procedures import Parameter
from .routines import Routine, is_choice

# Where the standard's Fortran names a parameter otherwise than its C does.
KEYWORDS = {"indx": "index"}
INTEGER_KINDS = {"MPI_Aint": "MPI_ADDRESS_KIND", "MPI_Count": "MPI_COUNT_KIND",
                 "MPI_Offset": "MPI_OFFSET_KIND"}
ADDRESS = "integer(MPI_ADDRESS_KIND)"
POINTER = "type(c_ptr)"


def keyword(parameter: Parameter, routine: Routine) -> str:
    if routine.procedure.name == "Precv_init" and parameter.name == "dest":
        return "source"
    return KEYWORDS.get(parameter.name, parameter.name)


def element(parameter: Parameter, routine: Routine, f08: bool) -> str:
    kind = parameter.kind
    c = routine.form.wide and kind.wide or kind.c
    if kind.family is Family.STATUS:
        is_derived = parameter.name == "f08_status" or (f08 and parameter.name != "f_status")
        return "type(MPI_Status)" if is_derived else "integer"
    if kind.family is Family.HANDLE and f08:
        return f"type({c})"
    if kind.name == "logical" or parameter.name.startswith("logical_") and kind.name == "memory":
        return "logical"
    if kind.name in ("string", "strings", "string_lists"):
        return "character(len=*)"
    if routine.is_old:
        return "integer"
    if kind.name in ("pointer", "attachment") and f08:
        return POINTER
    if kind.family is Family.POINTER:
        return ADDRESS
    return f"integer({INTEGER_KINDS[c]})" if c in INTEGER_KINDS else "integer"


def shape(parameter: Parameter, type_name: str) -> str:
    kind = parameter.kind.name
    if kind == "status" and type_name == "integer":
        return "(MPI_STATUS_SIZE, *)" if parameter.is_array else "(MPI_STATUS_SIZE)"
    if kind in ("range", "string_lists"):
        return "(3, *)" if kind == "range" else "(count, *)"
    return "(*)" if parameter.is_array or kind == "strings" else ""


def declaration(parameter: Parameter, routine: Routine, f08: bool, face: str) -> Iterator[str]:
    """Results have no intent: what a call does not write keeps its value."""
    name, kind = keyword(parameter, routine), parameter.kind
    intent = ", intent(in)" if parameter.direction == "in" and kind.name != "memory" else ""
    if is_choice(parameter) and ((f08 and face != "openmpi") or routine.procedure.name == "Sizeof"):
        yield f"type(*), dimension(..), asynchronous{intent} :: {name}"
    elif is_choice(parameter) or (kind.name == "attachment" and not f08):
        yield f"!GCC$ ATTRIBUTES NO_ARG_CHECK :: {name}"
        yield f"type(*), dimension(*) :: {name}"
        yield f"!DIR$ IGNORE_TKR {name}"  # The same, to flang.
    elif kind.family is Family.FUNCTION:
        interface = (routine.form.wide and kind.wide or kind.c).rstrip("*")
        yield f"procedure({interface}) :: {name}" if f08 else f"external :: {name}"
    else:
        type_name = element(parameter, routine, f08)
        yield f"{type_name}{intent} :: {name}{shape(parameter, type_name)}"


def procedure(name: str, arguments: list[str], declarations: list[str], result: str = "",
              label: str = "") -> Iterator[str]:
    word = "function" if result else "subroutine"
    rows = [", ".join(arguments[start:start + 4]) for start in range(0, len(arguments), 4)]
    binding = f' &\n    bind(C, name="{label}")' if label else ""
    yield f"{word} {name}(" + ", &\n    ".join(rows) + ")" + binding
    if any(POINTER in line for line in declarations):
        yield "  use, intrinsic :: iso_c_binding, only: c_ptr"
    yield "  import"
    yield from (f"  {line}" for line in declarations)
    if result:
        yield f"  {result} :: {name}"
    yield f"end {word}"


def result_type(routine: Routine) -> str:
    if not routine.is_function:
        return ""
    # DOUBLE PRECISION would grow with -fdefault-real-8.
    return {"aint": ADDRESS, "double": "real(8)"}.get(routine.procedure.returns.name, "integer")


def interface(routine: Routine, name: str, f08: bool, with_pointer: bool = False,
              face: str = "standard") -> Iterator[str]:
    """`with_pointer` gives the mpi module's overload that returns memory as a C pointer."""
    arguments = [keyword(each, routine) for each in routine.parameters]
    declarations = [line for each in routine.parameters for line in
                    declaration(each, routine, f08 or (with_pointer and each.name == "baseptr"), face)]
    if routine.has_error:
        arguments.append("ierror")
        declarations.append(f"integer, {'optional, ' if f08 else ''}intent(out) :: ierror")
    # gfortran passes a component such as `particles%mass` in place only to an interface that is BIND(C).
    prefix = "P" if name[0] in "Pp" else ""
    label = routine.binding_label(prefix) if f08 and routine.keeps_buffer and face == "standard" else ""
    yield from procedure(name, arguments, declarations, result_type(routine), label)


def callback_interface(routine: Routine, name: str) -> Iterator[str]:
    """One of the program's functions, as mpi_f08 declares it."""
    arguments = [each.name for each in routine.parameters]
    declarations = [f"{POINTER}, value :: {each.name}" if each.kind.name == "memory"
                    else f"{element(each, routine, True)} :: {each.name}" for each in routine.parameters]
    if routine.has_error:
        arguments.append("ierror")
        declarations.append("integer :: ierror")
    yield from procedure(name, arguments, declarations)
