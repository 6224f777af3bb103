"""Writes a face's exported functions. Each is one call, with an adapter around each argument."""
from collections.abc import Iterator

from .api_headers import collective_forms
from .checks import checked_roles
from .kinds import TOOL_ENUMERATIONS, TOOL_HANDLES, Family
from .procedures import Form, Parameter, Procedure, forms

OPENING = """\
#include "api/dispatch.hpp"
#include "faces/adapters.hpp"
#include "faces/by_hand.hpp"
#include "faces/callbacks.hpp"

#pragma GCC diagnostic ignored "-Wunused-parameter"

namespace hawser::face {

constinit api::Dispatch dispatch;
[[gnu::constructor]] static void offer_dispatch() { api::offer_dispatch(&dispatch); }
[[gnu::destructor]] static void withdraw_dispatch() { api::offer_dispatch(nullptr); }

extern "C" {
"""


def codec(parameter: Parameter) -> str:
    """The type that translates one value of this parameter, or nothing if it needs none."""
    kind = parameter.kind
    if kind.family is Family.HANDLE:
        return f"HandleCodec<Kind::{kind.name}>"
    if kind.name in ("access_mode", "assertion"):
        return f"FlagCodec<native::{kind.name}_pairs>"
    if kind.name == "view_start":
        return "ViewStartCodec"
    if kind.family is Family.ENUMERATION:
        return "ErrorCodec" if kind.name == "error" else f"NamedCodec<native::{kind.name}_pairs>"
    return "StatusCodec" if kind.family is Family.STATUS else ""


def callback(parameter: Parameter) -> str:
    role = parameter.kind.api.removesuffix("Callback").lower()
    if role in ("copy", "delete", "error"):
        prefix = parameter.kind.name.partition("_")[0]
        owner = {"type": "datatype", "copy": "comm", "delete": "comm"}.get(prefix, prefix)
        return f"{role}_callback<Kind::{owner}>({parameter.name})"
    return f"{role}_callback({parameter.name})"


def argument(parameter: Parameter, form: Form) -> str:
    """The program's argument as api/ takes it."""
    name, kind, direction, length = parameter.name, parameter.kind, parameter.direction, parameter.length
    if kind.family is Family.FUNCTION:
        return callback(parameter)
    if kind.name == "attachment" and direction == "out":
        return f"Detached({name})"
    if kind.name in ("attachment", "buffer", "weight"):
        return f"sentinel<native::{kind.name}_pairs>({name})"
    if kind.name == "t_pvar_handle" and direction == "in":
        return f"sentinel<native::t_pvar_handle_pairs>({name})"
    if any(other.name == length and other.direction == "inout" for other in form.parameters):
        length = f"{length} ? *{length} : 0"
    if kind.name == "string" and length.startswith("MPI_"):
        reported = ", resultlen" if form.parameters[-1].name == "resultlen" else ""
        return f"Text<native::{length}, api::{length}>({name}{reported})"
    if kind.family is Family.COUNT and direction != "in":
        return f"count_{direction}({name})"
    if not codec(parameter):
        return name
    if parameter.is_array and kind.name in ("datatype", "info") and direction == "in":
        return f"handles<Kind::{kind.name}>({name})"
    if parameter.is_array and kind.name == "error":
        return f"api::ErrorCodes{{{name}, [](int code) {{ return ErrorCodec::out(code); }}}}"
    if parameter.is_array:
        return f"array_{direction}<{codec(parameter)}>({name}, {length})"
    if kind.family is Family.STATUS:
        # api/ only overwrites the fields of an `inout` status, which is what `out` provides for.
        return f"StatusIn({name})" if direction == "in" else f"value_out<StatusCodec>({name})"
    if direction == "in":
        return f"{codec(parameter)}::in({name})"
    return f"value_{direction}<{codec(parameter)}>({name})"


class Targets:
    """Spells the call of a function in api/, through the face's table if the checker may want it."""

    def __init__(self, procedures: list[Procedure]) -> None:
        self.roles = checked_roles(procedures)
        self.blocking = collective_forms(procedures)

    def call(self, name: str, arguments: list[str]) -> str:
        if name in self.blocking and name.endswith("_init"):
            arguments = [*arguments[:-2], f"{{coll::Form::persistent, {arguments[-2]}, {arguments[-1]}}}"]
        elif name in self.blocking:
            arguments = [*arguments[:-1], f"{{coll::Form::nonblocking, {{}}, {arguments[-1]}}}"]
        elif self.roles.get(name) == "collective":
            arguments = [*arguments, "{}"]
        name = self.blocking.get(name, name)
        return f"{'dispatch.' if name in self.roles else 'api::'}{name.lower()}({', '.join(arguments)})"


def call(form: Form, target: Procedure, targets: Targets) -> str:
    """`target` is the procedure that does the work, which differs from the form's own for an alias."""
    procedure = form.procedure
    if "conversion" in procedure.flags:
        parameter = procedure.parameters[0]
        if parameter.kind.family is Family.HANDLE:
            return f"to_integer<Kind::{parameter.kind.name}>({parameter.name})"
        return f"from_integer<Kind::{procedure.returns.name}>({parameter.name})"
    by_hand = bool(target.flags.keys() & {"custom", "local"})
    arguments = []
    for parameter in procedure.parameters:
        if parameter not in form.parameters:
            is_result = parameter.direction == "out" and not parameter.is_array
            arguments.append("Discarded()" if is_result else "{}")
        else:
            arguments.append(parameter.name if by_hand else argument(parameter, form))
    if "width" in procedure.flags:
        arguments.append("Width::wide" if form.wide else "Width::narrow")
    name = procedure.flags.get("as", procedure.name)
    if by_hand:
        return f"by_hand::{name.lower()}({', '.join(arguments)})"
    text = targets.call(name, arguments)
    return f"ErrorCodec::out({text})" if procedure.returns.name == "error" else text


def definition(form: Form, body: str, face: str) -> Iterator[str]:
    if face != "openmpi" or form.procedure.returns.name != "error" or form.name.startswith("MPI_T_"):
        yield f"HAWSER_EXPORT {form.signature('P')} {{\n    return {body};\n}}"
        return
    raised = "" if form.name.endswith("_call_errhandler") else "if (code != api::MPI_SUCCESS) "
    yield f"HAWSER_EXPORT {form.signature('P')} {{\n    const int code = {body};"
    yield f"    {raised}throw_if_asked();\n    return code;\n}}"


def entries_source(callbacks: list[Procedure], procedures: list[Procedure], face: str) -> Iterator[str]:
    yield OPENING
    yield from (f"using MPI_T_{name} = void*;" for name in TOOL_HANDLES)
    yield from (f"using MPI_T_{name} = int;" for name in TOOL_ENUMERATIONS)
    yield from (f"typedef {form.signature()};" for form in forms(callbacks, face))
    by_name = {procedure.name: procedure for procedure in procedures}
    targets = Targets(procedures)
    for form in forms(procedures, face):
        target = by_name.get(form.procedure.flags.get("as", ""), form.procedure)
        yield "\n[[gnu::flatten]]" if "hot" in form.procedure.flags else ""
        yield from definition(form, call(form, target, targets), face)
        aliases = [form.name]
        if form.procedure.flags.get("extension") == face:
            aliases += [form.name.replace("MPI_", prefix) for prefix in ("MPIX_", "PMPIX_")]
        attributes = f'__attribute__((weak, alias("P{form.name}")))'
        yield from (f"HAWSER_EXPORT decltype(P{form.name}) {alias} {attributes};" for alias in aliases)
    yield '\n}  // extern "C"\n}  // namespace hawser::face'
