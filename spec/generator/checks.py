"""Writes api/dispatch.hpp and api/checked_calls.cpp, by which the checker gets each call's arguments.

A face calls these procedures through a table of its own, which costs what a call through the linker's table
does. Under --check the table is filled with functions that show the arguments to the checker first.
"""
import itertools
from collections.abc import Iterator

from .api_headers import api_parameter, collective_forms
from .procedures import SPEC, Parameter, Procedure, entries

# The fields of checking::Arguments, by the name of an input parameter, or else by its kind.
FIELDS_BY_NAME = {name: name for name in """dest source sendtag recvtag root target_rank target_disp
    target_count target_datatype lock_type base""".split()} | {"rank": "target_rank", "assert": "assertion"}
FIELDS_BY_KIND = {"comm": "comm", "win": "win", "op": "op", "group": "group"}
MADE_KINDS = ("comm", "datatype", "win", "file", "request")
# The program need not free what these give it.
LENDERS = {"Comm_get_parent", "File_get_view"}


def checked_roles(procedures: list[Procedure]) -> dict[str, str]:
    """The role of each procedure that the faces call through their tables."""
    rows = [entry.partition(":") for entry in entries(SPEC / "checks.txt")]
    listed = {name: role for role, _, names in rows for name in names.split()}
    if unknown := listed.keys() - {procedure.name for procedure in procedures}:
        raise ValueError(f"checks.txt has the unknown procedure '{min(unknown)}'")
    forms = collective_forms(procedures)
    makers = {procedure.name: "other" for procedure in procedures
              if procedure.has_api_function and "custom" not in procedure.flags
              and procedure.name not in LENDERS | forms.keys()
              and any(each.direction == "out" and each.kind.name in MADE_KINDS and not each.is_array
                      for each in procedure.parameters)}
    return dict(sorted((makers | listed).items()))


def data_fields(buffer: Parameter, following: list[Parameter]) -> Iterator[str]:
    """A buffer is described by the counts, displacements and types that come next."""
    yield f'name = "{buffer.name}"'
    yield f"address = {buffer.name}"
    yield f"use = Use::{ {'in': 'read', 'out': 'write', 'inout': 'both'}[buffer.direction]}"
    for each in itertools.dropwhile(lambda parameter: parameter.kind.name == "buffer", following):
        if each.kind.name == "datatype":
            yield f"{'types' if each.is_array else 'type'} = {each.name}"
            return
        field = "displacements" if each.kind.name != "count" else "counts" if each.is_array else "count"
        yield f"{field} = {each.name}"


def assignments(procedure: Procedure, role: str) -> Iterator[str]:
    parameters = procedure.parameters
    yield f"role = Role::{role}"
    if role == "collective":
        yield from (f"collective = coll::Procedure::{procedure.name.lower()}", "request = form.request",
                    "persistent = form.form == coll::Form::persistent")
    elif procedure.name.endswith("_init"):
        yield "persistent = true"
    for each in parameters:
        if each.direction != "in" and each.kind.name in MADE_KINDS:
            field = "request" if each.kind.name == "request" else f"{each.kind.name}_result"
            yield f"{field} = {each.name}"
            if each.is_array:
                yield f"request_count = {each.length}"
    if role == "other":
        return
    buffers = [index for index, each in enumerate(parameters) if each.kind.name == "buffer"]
    for number, index in enumerate(buffers):
        for described in data_fields(parameters[index], parameters[index + 1:]):
            yield f"data[{number}].{described}"
    # In reverse, so that of two communicators the first is the call's.
    for each in reversed([each for each in parameters if each.direction == "in" and not each.is_array]):
        if each.name == "tag":
            yield from ("sendtag = tag", "recvtag = tag")
        elif each.name == "size":
            yield "size = size"
        elif field := FIELDS_BY_NAME.get(each.name, FIELDS_BY_KIND.get(each.kind.name, "")):
            yield f"{field} = {each.name}"


def declared_parameters(procedure: Procedure, role: str) -> list[tuple[str, str]]:
    """Each parameter of its function in api/, as a declaration and as a name."""
    declared = [(api_parameter(parameter), parameter.name) for parameter in procedure.parameters]
    if role == "collective":
        declared.append(("FormArguments form", "form"))
    if "width" in procedure.flags:
        declared.append(("Width width", "width"))
    return declared


def checked(procedures: list[Procedure]) -> list[tuple[Procedure, str]]:
    by_name = {procedure.name: procedure for procedure in procedures}
    return [(by_name[name], role) for name, role in checked_roles(procedures).items()]


def dispatch_header(procedures: list[Procedure]) -> Iterator[str]:
    yield '#pragma once\n\n#include "api/procedures.hpp"\n\nnamespace hawser::api {\n\nstruct Dispatch {'
    for procedure, role in checked(procedures):
        name = procedure.name.lower()
        parameters = ", ".join(declaration for declaration, _ in declared_parameters(procedure, role))
        yield f"    int (*{name})({parameters}) = api::{name};"
    yield "};\n\n// The face calls this when it is loaded, and with null when it is unloaded."
    yield "HAWSER_EXPORT void offer_dispatch(Dispatch* table) noexcept;"
    yield "// Its functions show their arguments to the checker.\nDispatch checked_dispatch();"
    yield "\n}  // namespace hawser::api"


def checked_calls_source(procedures: list[Procedure]) -> Iterator[str]:
    yield '#include "api/check/arguments.hpp"\n#include "api/dispatch.hpp"\n'
    yield "namespace hawser::api {\n\nusing checking::Role;\nusing checking::Use;\n"
    yield "Dispatch checked_dispatch() {\n    Dispatch table;"
    for procedure, role in checked(procedures):
        name = procedure.name.lower()
        declarations, names = zip(*declared_parameters(procedure, role))
        yield f"    table.{name} = []({', '.join(declarations)}) {{\n        checking::Offer offer;"
        yield from (f"        offer.arguments.{assignment};" for assignment in assignments(procedure, role))
        yield f"        return api::{name}({', '.join(names)});\n    }};"
    yield "    return table;\n}\n\n}  // namespace hawser::api"
