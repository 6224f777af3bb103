"""Writes api/constants.hpp and api/procedures.hpp: what api/ and the faces agree on."""
import re
from collections.abc import Iterator

from .constants import Constant, without_aliases
from .kinds import HANDLES, KINDS, Family
from .procedures import Parameter, Procedure


def constant_definition(constant: Constant) -> Iterator[str]:
    name, value = constant.name, constant.inside
    if constant.group in HANDLES:
        yield f"inline constexpr {KINDS[constant.group].api} {name}{{{int(value, 0)}}};"
    elif constant.c_type in ("", "MPI_Offset"):
        yield f"inline constexpr {'Count' if constant.c_type else 'int'} {name} = {value};"
    elif constant.c_type in ("void*", "int*"):
        address = "nullptr" if value == "0" else f"reinterpret_cast<{constant.c_type}>({value})"
        yield f"inline {constant.c_type} const {name} = {address};"


def constants_header(constants: list[Constant]) -> Iterator[str]:
    yield '#pragma once\n\n#include <array>\n#include <string_view>\n\n#include "api/types.hpp"\n'
    yield "namespace hawser::api {\n"
    for constant in constants:
        if constant.inside and constant.name.startswith(("MPI_", "MPIX_")):
            yield from constant_definition(constant)
    distinct = without_aliases(constants)
    yield "\nstruct PredefinedHandle {"
    yield "    Kind kind;\n    std::uint32_t bits;\n    std::string_view name;\n};"
    yield "inline constexpr std::array predefined_handles{"
    yield from (f'    PredefinedHandle{{Kind::{handle.group}, {int(handle.inside, 0)}, "{handle.name}"}},'
                for handle in distinct if handle.group in HANDLES)
    yield "};\n\nstruct ErrorClassName {\n    int code;\n    std::string_view name;\n};"
    yield "inline constexpr std::array error_class_names{"
    yield from (f'    ErrorClassName{{{constant.inside}, "{constant.name}"}},'
                for constant in distinct if constant.group == "error")
    yield "};\n\n}  // namespace hawser::api"


def api_parameter(parameter: Parameter) -> str:
    kind = parameter.kind
    if parameter.is_array and parameter.direction == "in":
        if kind.family is Family.COUNT:
            return f"Counts {parameter.name}"
        if kind.family is Family.HANDLE and kind.name != "request":
            return f"Handles<Kind::{kind.name}> {parameter.name}"
    if parameter.is_array and kind.name == "error":
        return f"ErrorCodes {parameter.name}"
    return parameter.declaration(kind.api)


def collective_declarations(collective: Procedure) -> Iterator[str]:
    """The one function of a collective, and its three forms as calls of that."""
    name = collective.name.lower()
    parameters = ", ".join(map(api_parameter, collective.parameters))
    call = f"return {name}({', '.join(parameter.name for parameter in collective.parameters)}"
    yield f"HAWSER_EXPORT int {name}({parameters}, FormArguments form);"
    yield f"inline int {name}({parameters}) {{ {call}, {{}}); }}"
    yield f"inline int i{name}({parameters}, RequestHandle* request) {{"
    yield f"    {call}, {{coll::Form::nonblocking, {{}}, request}});\n}}"
    yield f"inline int {name}_init({parameters}, InfoHandle info, RequestHandle* request) {{"
    yield f"    {call}, {{coll::Form::persistent, info, request}});\n}}"


def file_access_definition(access: Procedure) -> str:
    """A procedure that reads or writes, as a call of one of the four functions of api/io/access.hpp."""
    words = set(access.name.split("_"))
    names = [parameter.name for parameter in access.parameters]
    writes = str(bool(words & {"write", "iwrite"})).lower()
    collective = str(bool(words & {"all", "ordered"})).lower()
    pointer = "shared" if words & {"shared", "ordered"} else "individual"
    where = "offset" if "at" in words else f"FilePointer::{pointer}"
    described = f'{{"MPI_{access.name}", fh, {collective}, {writes}, buf, count, datatype, {where}}}'
    if "end" in words:
        body = f'static_cast<void>(buf); return end_split_access("MPI_{access.name}", fh, {writes}, status);'
    elif "begin" in words:
        body = f"return begin_split_access({described});"
    else:
        body = f"return {'start' if 'request' in names else 'perform'}_access({described}, {names[-1]});"
    parameters = ", ".join(map(api_parameter, access.parameters))
    return f"inline int {access.name.lower()}({parameters}) {{ {body} }}"


def collective_forms(procedures: list[Procedure]) -> dict[str, str]:
    """The blocking collective for each nonblocking and persistent one."""
    collectives = [procedure.name.removesuffix("_init") for procedure in procedures
                   if procedure.chapter == "collectives" and procedure.name.endswith("_init")]
    return {form: name for name in collectives for form in (f"I{name.lower()}", f"{name}_init")}


def procedures_header(procedures: list[Procedure]) -> Iterator[str]:
    yield '#pragma once\n\n#include "api/coll/form_arguments.hpp"\n#include "api/io/access.hpp"\n'
    yield "namespace hawser::api {\n"
    other_forms = collective_forms(procedures)
    collectives = set(other_forms.values())
    for procedure in procedures:
        if procedure.name in collectives:
            yield from collective_declarations(procedure)
        elif re.match("File_i?(read|write)", procedure.name):
            yield file_access_definition(procedure)
        elif procedure.has_api_function and procedure.name not in other_forms:
            parameters = [api_parameter(parameter) for parameter in procedure.parameters]
            if "width" in procedure.flags:
                parameters.append("Width width")
            yield f"HAWSER_EXPORT {procedure.returns.api} {procedure.name.lower()}({', '.join(parameters)});"
    yield "\n}  // namespace hawser::api"
