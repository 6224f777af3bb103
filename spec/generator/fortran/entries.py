"""Writes the functions that Fortran calls. Each calls its C twin, with an adapter around each argument.

All faces share them, so C's functions are declared with types that fit every ABI's.
"""
from collections.abc import Iterator

from ..constants import FACES
from ..kinds import Family
from ..procedures import Parameter
from .names import alias_definitions, f08_names
from .routines import WITHOUT_C_FUNCTION, Routine, is_choice

OPENING = """\
#include "api/constants.hpp"
#include "faces/fortran/adapters.hpp"
#include "faces/fortran/by_hand.hpp"
#include "faces/fortran/callbacks.hpp"
#include "faces/fortran/sections.hpp"

#pragma GCC diagnostic ignored "-Wunused-parameter"

namespace hawser::fortran {
extern "C" {"""

# by_hand.hpp has a function of the same name, which is given this C function and Fortran's arguments.
BY_HAND = {"Grequest_start": "Grequest_start", "Register_datarep": "Register_datarep",
           "Type_extent": "Type_get_extent", "Type_lb": "Type_get_extent", "Type_ub": "Type_get_extent"}
# These use their buffer where it lies, for longer than any one request.
CONTIGUOUS_ONLY = {"Win_attach", "Win_create", "Comm_attach_buffer"}
PARTITIONED = ("Precv_init", "Psend_init")
# Strings in which leading blanks count.
INDENTED = {"comm_name", "type_name", "win_name", "string"}


def is_text(parameter: Parameter) -> bool:
    return parameter.kind.name in ("string", "strings", "string_lists")


def integer_type(parameter: Parameter, routine: Routine) -> str:
    if routine.is_old:
        return "int"
    c = routine.form.wide and parameter.kind.wide or parameter.kind.c
    return "Count" if c in ("MPI_Aint", "MPI_Count", "MPI_Offset", "void*") else "int"


def fortran_type(parameter: Parameter, routine: Routine, f08: bool) -> str:
    if is_choice(parameter):
        return "Descriptor*" if f08 else "void*"
    if parameter.kind.family is Family.FUNCTION:
        return "AnyFunction"
    return "char*" if is_text(parameter) else f"{integer_type(parameter, routine)}*"


def c_type(parameter: Parameter, routine: Routine) -> str:
    family = parameter.kind.family
    if family is Family.FUNCTION:
        return "AnyFunction"
    if parameter.length or parameter.direction != "in" or family in (Family.POINTER, Family.STATUS):
        return "void*"
    if family is Family.HANDLE:
        return "CHandle"
    return "Count" if parameter.kind.name == "aint" else integer_type(parameter, routine)


def c_name(routine: Routine) -> str:
    procedure = routine.procedure
    if procedure.name in BY_HAND:
        return routine.name.replace(procedure.name, BY_HAND[procedure.name])
    return f"MPI_{procedure.flags['as']}" if procedure.chapter == "removed" else routine.name


def laid_out(parameter: Parameter, routine: Routine) -> bool:
    """Whether a section is described by a datatype: no request tells when a copy of it could go."""
    procedure, names = routine.procedure, [each.name for each in routine.parameters]
    if procedure.chapter == "one_sided":
        return parameter.name.endswith("_addr") and parameter.name.replace("addr", "count") in names
    return procedure.name.endswith(("_begin", *PARTITIONED))


def copied(parameter: Parameter, routine: Routine) -> bool:
    """Whether a section is replaced by a contiguous copy. Of the rest, only the address matters."""
    procedure = routine.procedure
    return (parameter.kind.name == "buffer" and procedure.chapter != "one_sided"
            and procedure.name not in ("Get_address", *PARTITIONED)
            and not procedure.name.endswith(("_begin", "_end")))


def datatype_of(buffer: Parameter, routine: Routine) -> str:
    """The name of the parameter that describes all of a buffer, if one does."""
    later = routine.parameters[routine.parameters.index(buffer):]
    datatype = next((each for each in later if each.kind.name == "datatype"), None)
    return datatype.name if datatype and not datatype.is_array else ""


def significance(buffer: Parameter, routine: Routine) -> str:
    """The condition under which a call with a root uses the buffer at this rank."""
    if not any(each.name == "root" for each in routine.parameters):
        return ""
    if buffer.root_only:
        return "is_root(*root, *comm)"
    return "takes_part(*root)" if buffer.direction == "inout" else "*root >= 0"


def choice(parameter: Parameter, routine: Routine, f08: bool) -> str:
    name, datatype = parameter.name, datatype_of(parameter, routine)
    hint = f", {datatype}" if datatype and routine.procedure.chapter != "collectives" else ""
    if not f08 or not copied(parameter, routine):
        return f"buffer_or_constant({name}{'->base' if f08 else ''}{hint})"
    used = f"sections.{'read' if parameter.direction == 'in' else 'written'}(*{name}{hint})"
    condition = significance(parameter, routine)
    return f"is_contiguous(*{name}) || {condition} ? {used} : nullptr" if condition else used


def length_of(parameter: Parameter, routine: Routine) -> str:
    """How many elements of an array the call uses."""
    if parameter.length != "*":
        return f"at_root(*root, *comm, {parameter.length})" if parameter.root_only else f"*{parameter.length}"
    sends = parameter.name == "sendtypes"
    if "eighbor" in routine.name:
        return f"neighbours(*comm).{'destinations' if sends else 'sources'}"
    return "is_in_place(sendbuf) ? 0 : partners(*comm)" if sends else "partners(*comm)"


def text(parameter: Parameter, routine: Routine) -> str:
    name, kind = parameter.name, parameter.kind.name
    if parameter.direction == "out":
        return f"TextOut({name}, {name}_length)"
    if kind == "string":
        length = f"is_root(*root, *comm) ? {name}_length : 0" if parameter.root_only else f"{name}_length"
        return f"TextIn({name}, {length}, Blanks::{'kept' if name in INDENTED else 'dropped'})"
    if name == "argv":
        return f"Arguments({name}, {name}_length, is_root(*root, *comm))"
    adapter = "Commands" if kind == "strings" else "ArgumentLists"
    return f"{adapter}({name}, {name}_length, at_root(*root, *comm, count))"


def handle(parameter: Parameter, routine: Routine) -> str:
    name, kind, direction = parameter.name, f"Kind::{parameter.kind.name}", parameter.direction
    if parameter.is_array:
        return f"HandleArray<{kind}>({name}, {length_of(parameter, routine)}, Flow::{direction})"
    return f"to_c<{kind}>(*{name})" if direction == "in" else f"HandleAt<{kind}>({name}, Flow::{direction})"


def argument(parameter: Parameter, routine: Routine, f08: bool) -> str:
    """Fortran's argument as C takes it."""
    name, kind, is_in = parameter.name, parameter.kind.name, parameter.direction == "in"
    if parameter not in routine.parameters:
        return "{}"
    if is_choice(parameter):
        return choice(parameter, routine, f08)
    if is_text(parameter):
        return text(parameter, routine)
    if parameter.kind.family is Family.HANDLE:
        return handle(parameter, routine)
    if kind == "attribute":
        keyval = routine.parameters[1].name
        return f"AttributeIn(*{name})" if is_in else f"AttributeOut({name}, *{keyval})"
    if kind == "index":
        return f"Indices({name}, outcount)" if parameter.is_array else f"Index({name})"
    if kind == "aint" and routine.is_old and parameter.is_array:
        return f"Widened({name}, *count)"
    if kind == "aint" and routine.is_old and not is_in:
        return f"Narrowed({name})"
    if name in ("buflen", "pset_len"):
        return f"TextLength({name}, {'value' if name == 'buflen' else 'pset_name'}_length)"
    if name == "valuelen" and is_in:
        return "room_within(*valuelen, value_length)"
    if kind == "attachment":
        return f"Detached({name if f08 else 'nullptr'})"
    if kind in ("status", "weight") or name == "array_of_errcodes":
        return f"{kind}_or_constant({name})"
    if kind == "keyval" and is_in:
        return f"keyval_to_c(*{name})"
    if kind == "state":
        return f"as_pointer(*{name})"
    return name if c_type(parameter, routine) in ("void*", "AnyFunction") else f"*{name}"


def adoption(routine: Routine) -> Iterator[str]:
    """Has the new object call its functions as Fortran's."""
    functions = [each for each in routine.parameters if each.kind.family is Family.FUNCTION]
    if not functions or routine.procedure.name in BY_HAND:
        return
    made = next(each for each in routine.parameters if each.direction == "out")
    owner = functions[0].kind.name.partition("_")[0]
    owner = {"type": "datatype", "copy": "comm"}.get(owner, owner)
    integer = "int" if routine.is_old else "Count"
    variant = {"op": "Count" if routine.form.wide else "int", "errhandler": f"Kind::{owner}",
               "keyval": f"Kind::{owner}, {integer}"}[made.kind.name]
    arguments = ", ".join([f"*{made.name}", *(each.name for each in functions)])
    yield f"if (code == 0) adopt_{made.kind.name}<{variant}>({arguments});"


def refusal(routine: Routine) -> str:
    """Raises the error for a section that the call cannot use, on the call's own object."""
    owner = next((each for each in routine.parameters if each.kind.name in ("win", "file", "comm")
                  and each.direction == "in"), None)
    if not owner:
        own = "to_c<Kind::comm>(Handles<Kind::comm>::from_inside(api::MPI_COMM_SELF))"
        return f"return report(ierror, refuse_section(PMPI_Comm_call_errhandler, {own}));"
    kind = owner.kind.name
    arguments = f"PMPI_{kind.capitalize()}_call_errhandler, to_c<Kind::{kind}>(*{owner.name})"
    return f"return report(ierror, refuse_section({arguments}));"


def body(routine: Routine, prefix: str, f08: bool) -> Iterator[str]:
    procedure, parameters = routine.procedure, routine.parameters
    names = [each.name for each in parameters]
    copies = f08 and any(copied(each, routine) for each in parameters)
    if procedure.name in WITHOUT_C_FUNCTION:
        function = "size_of" if procedure.name == "Sizeof" else procedure.name.lower()
        call = f"by_hand::{function}({', '.join(names)})"
        copies = False
    elif procedure.name in BY_HAND:
        lengths = [f"{each.name}_length" for each in parameters if is_text(each)]
        function = f"{prefix}{c_name(routine)}"
        wide = "_c" if routine.form.wide else ""
        call = f"by_hand::{procedure.name.lower()}{wide}({', '.join([function, *names, *lengths])})"
    else:
        arguments = {each.name: argument(each, routine, f08) for each in routine.form.parameters}
        for each in filter(is_choice, parameters if f08 else []):
            if laid_out(each, routine):
                datatype = datatype_of(each, routine)
                count = names[names.index(datatype) - 1]
                counts = f"*partitions, *{count}" if procedure.name in PARTITIONED else f"*{count}"
                if each.name == "origin_addr" and "result_addr" in names:
                    counts = f"is_no_op(*op) ? 0 : {counts}"
                yield f"const Layout {each.name}_layout(*{each.name}, {counts}, *{datatype});"
                yield f"if (!{each.name}_layout.fits()) {refusal(routine)}"
                arguments[count] = f"{each.name}_layout.count()"
                arguments[datatype] = f"{each.name}_layout.datatype()"
            elif procedure.name in CONTIGUOUS_ONLY:
                yield f"if (!is_contiguous(*{each.name})) {refusal(routine)}"
        call = f"{prefix}{c_name(routine)}({', '.join(arguments.values())})"
    if not routine.has_error:
        yield f"return {call};" if routine.is_function else f"{call};"
        return
    if copies:
        yield f"Sections sections(Sections::Lifetime::{'request' if 'request' in names else 'call'});"
    yield f"const int code = {call};"
    if copies:
        yield "if (code == 0) sections.follow(request);" if "request" in names else "sections.give_back();"
    yield from adoption(routine)
    yield "report(ierror, code);"


def returned(routine: Routine) -> str:
    return {"aint": "Count", "double": "double"}.get(routine.procedure.returns.name, "int")


def entry(routine: Routine, prefix: str, f08: bool) -> Iterator[str]:
    sections = [each.name for each in routine.parameters if f08 and is_choice(each)]
    declarations = [f"{fortran_type(each, routine, f08)} {each.name}" for each in routine.parameters]
    if routine.has_error:
        declarations.append("int* ierror")
    declarations += [f"std::size_t {each.name}_length" for each in routine.parameters if is_text(each)]
    result = returned(routine) if routine.is_function else "void"
    yield f"\n{result} {routine.entry(prefix, f08)}({', '.join(declarations)}) noexcept {{"
    yield from (f"    Converted {name}_converted({name});" for name in sections)
    yield from (f"    {line}" for line in body(routine, prefix, f08))
    yield "}"


def contents(buffer: Parameter, routine: Routine) -> str:
    """What the call's other arguments say that a buffer holds."""
    later = routine.parameters[routine.parameters.index(buffer):]
    if not any(each.kind.name == "datatype" for each in later):
        return "{}"
    count = next((each for each in later if each.name.endswith(("count", "counts"))), None)
    items = "1" if not count else "std::nullopt" if count.is_array else f"*{count.name}"
    said = f"Contents{{{items}, {datatype_of(buffer, routine) or 'nullptr'}}}"
    optional = buffer.name == "origin_addr" and {"result_addr", "op"} <= {each.name for each in later}
    condition = "!is_no_op(*op)" if optional else significance(buffer, routine)
    return f"{condition} ? {said} : Contents{{}}" if condition else said


def bound_entry(routine: Routine, prefix: str) -> Iterator[str]:
    """For a BIND(C) interface. It calls the standard's specific name, which a profiler may have defined."""
    declarations, arguments, conversions = [], [], []
    for each in routine.parameters:
        if is_choice(each):
            declarations.append(f"const CDescriptor* {each.name}")
            arguments.append(f"{each.name}_section")
            conversions.append(f"    Converted {arguments[-1]}(*{each.name}, {contents(each, routine)});")
            if contents(each, routine) != "{}":
                conversions.append(f"    if (!{arguments[-1]}.known()) {refusal(routine)}")
        else:
            declarations.append(f"{fortran_type(each, routine, True)} {each.name}")
            arguments.append(each.name)
    if routine.has_error:
        declarations.append("int* ierror")
        arguments.append("ierror")
    yield f"\nHAWSER_EXPORT void {routine.binding_label(prefix)}({', '.join(declarations)}) noexcept {{"
    yield from conversions
    yield f"    {f08_names(routine, prefix + routine.name, 'standard')[0]}({', '.join(arguments)});"
    yield "}"


def entries_source(routines: list[Routine]) -> Iterator[str]:
    yield OPENING
    for routine in routines:
        if routine.procedure.chapter != "removed" and routine.procedure.name not in WITHOUT_C_FUNCTION:
            types = [c_type(each, routine) for each in routine.form.parameters]
            types += ["..."] * ("variadic" in routine.procedure.flags)
            # Some linkers still ask for what only a dropped function calls.
            weak = "" if all(map(routine.is_in, FACES)) else " __attribute__((weak))"
            for prefix in ("", "P"):
                yield f"HAWSER_EXPORT {returned(routine)} {prefix}{routine.name}({', '.join(types)}){weak};"
    for routine in routines:
        for prefix in ("", "P"):
            if routine.has_address_entry:
                yield from entry(routine, prefix, False)
            if routine.has_f08_entry:
                yield from entry(routine, prefix, True)
    yield from alias_definitions(routines, of_entries=True)
    for routine in routines:
        for prefix in ("", "P") if routine.keeps_buffer and routine.is_in("standard") else ():
            yield from bound_entry(routine, prefix)
    yield '\n}  // extern "C"\n}  // namespace hawser::fortran'
