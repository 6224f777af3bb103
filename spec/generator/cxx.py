"""Writes the C++ classes of spec/cxx.txt, with their virtual methods, and the constants of namespace MPI."""
from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass

from .constants import Constant
from .kinds import HANDLES, Family
from .procedures import SPEC, Form, Parameter, Procedure, entries

# The procedures whose names do not follow from their methods'.
PROCEDURES = {
    "Is_inter": "Comm_test_inter", "Get_topology": "Topo_test", "Merge": "Intercomm_merge",
    "Create_intercomm": "Intercomm_create", "Create_cart": "Cart_create", "Create_graph": "Graph_create",
    "Get_cart_rank": "Cart_rank", "Get_dim": "Cartdim_get", "Get_dims": "Graphdims_get",
    "Is_cancelled": "Test_cancelled", "Is_commutative": "Op_commutative",
}
# The class of a new communicator, where it is not its maker's.
MADE = {"Merge": "Intracomm", "Create_cart": "Cartcomm", "Create_graph": "Graphcomm",
        **dict.fromkeys(["Create_intercomm", "Accept", "Connect", "Spawn", "Spawn_multiple"], "Intercomm")}
# Virtual functions that src/faces/ defines.
BY_HAND = {"Init": "virtual void Init(UserFunction* function, bool commute);",
           "Call_errhandler": "virtual void Call_errhandler(int code) const;",
           "Unpack": "virtual void Unpack(const void*, int, void*, int, int&, const Comm&) const;"}
RENAMED = {"2INT": "TWOINT", "2INTEGER": "TWOINTEGER", "2REAL": "TWOREAL",
           "2DOUBLE_PRECISION": "TWODOUBLE_PRECISION", "COMPLEX": "F_COMPLEX",
           "DOUBLE_COMPLEX": "F_DOUBLE_COMPLEX", "CXX_BOOL": "BOOL", "CXX_FLOAT_COMPLEX": "COMPLEX",
           "CXX_DOUBLE_COMPLEX": "DOUBLE_COMPLEX", "CXX_LONG_DOUBLE_COMPLEX": "LONG_DOUBLE_COMPLEX"}


@dataclass(frozen=True)
class Class:
    name: str
    base: str
    methods: list[str]

    @property
    def kind(self) -> str:
        return next(kind for kind in [*HANDLES, "status"] if kind in self.name.lower())


@dataclass(frozen=True)
class Method:
    result: str
    signature: str
    body: list[str]


def read_classes(face: str) -> list[Class]:
    rows = [(head.split(), methods.split())
            for head, _, methods in (entry.partition(":") for entry in entries(SPEC / "cxx.txt"))]
    return [Class(head[1], "".join(head[2:]), methods) for head, methods in rows if head[0] == face]


def procedure_of(owner: Class, name: str, procedures: dict[str, Procedure]) -> Procedure:
    prefix = {"Datatype": "Type", "Cartcomm": "Cart", "Graphcomm": "Graph", "Intracomm": "Comm",
              "Intercomm": "Comm"}.get(owner.name, owner.name)
    lower = name.lower().removesuffix("_topo")
    candidates = [PROCEDURES.get(name, ""), f"{prefix}_{lower}",
                  f"{prefix}_{re.sub('^(get|create)_', '', lower)}", name]
    return next(procedures[each] for each in candidates if each in procedures)


def result_of(parameters: list[Parameter]) -> Parameter | None:
    """The parameter that becomes the method's value."""
    results = [each for each in parameters if each.direction == "out" and not each.length
               and each.kind.family not in (Family.POINTER, Family.STATUS) and each.name != "resultlen"]
    return results[-1] if len(results) == 1 or (results and results[-1].name == "flag") else None


def cxx_type(parameter: Parameter) -> str:
    if parameter.kind.family in (Family.HANDLE, Family.STATUS):
        return parameter.kind.name.capitalize()
    return "bool" if parameter.kind.name == "logical" else parameter.kind.c


def declared(parameter: Parameter) -> str:
    const = "const " if parameter.direction == "in" else ""
    is_object = parameter.kind.family in (Family.HANDLE, Family.STATUS)
    if not parameter.length and parameter.kind.family is not Family.POINTER and (is_object or not const):
        return f"{const}{cxx_type(parameter)}& {parameter.name}"
    return parameter.declaration(cxx_type(parameter))


def passed(parameter: Parameter) -> str:
    name, family = parameter.name, parameter.kind.family
    if parameter.is_array and (family is Family.HANDLE or parameter.kind.name == "logical"):
        length = parameter.length
        if length == "*":
            length = "cxx::dimensions(handle)" if name == "remain_dims" else "cxx::partners(handle)"
        if name == "sendtypes":
            length = f"cxx::is_in_place(sendbuf) ? 0 : {length}"
        if parameter.root_only:
            length = f"cxx::is_root(root, handle) ? {length} : 0"
        return f"cxx::Array({name}, {length})"
    if parameter.length or family is Family.POINTER:
        return name
    value = f"{name}.handle" if family in (Family.HANDLE, Family.STATUS) else name
    return value if parameter.direction == "in" and family is not Family.STATUS else f"&{value}"


def result_class(owner: Class, name: str, result: Parameter) -> str:
    if result.kind.name == "comm":
        return MADE.get(name, owner.name)
    return "Prequest" if name.endswith("_init") else cxx_type(result)


def method(owner: Class, name: str, procedure: Procedure, left_out: Parameter | None) -> Method:
    this = next(each for each in procedure.parameters if each.kind.name == owner.kind)
    others = [each for each in procedure.parameters if each is not this and not each.wide_only]
    result = result_of(others)
    arguments = []
    for each in Form(procedure, False).parameters:
        if each is this:
            by_address = each.direction != "in" or owner.kind == "status"
            arguments.append("&handle" if by_address else "handle")
        elif each is left_out:
            arguments.append("cxx::ignored_status()" if each.kind.name == "status" else "nullptr")
        else:
            arguments.append("&result" if each is result else passed(each))
    listed = ", ".join(declared(each) for each in others if each is not result and each is not left_out)
    signature = f"{name}({listed}){' const' if this.direction == 'in' else ''}"
    if procedure.flags.keys() >= {"local", "only"}:  # A field of a status.
        field = name.partition("_")[2]
        return Method("int" if result else "void", signature,
                      [f"return handle.{field};" if result else f"handle.{field} = {field};"])
    call = f"cxx::check(*this, MPI_{procedure.name}({', '.join(arguments)}));"
    if not result:
        return Method("void", signature, [call])
    value = result_class(owner, name, result)
    return Method(value, signature, [f"{result.kind.c} result{{}};", call, f"return {value}(result);"])


def overloads(owner: Class, name: str, procedures: dict[str, Procedure]) -> list[Method]:
    if name == "Clone":
        return [Method("Comm&", "Clone() const", [f"return cxx::clone<{owner.name}>(handle);"])]
    procedure = procedure_of(owner, name, procedures)
    last = procedure.parameters[-1]
    left_out: list[Parameter | None] = [None]
    if last.direction == "out" and last.kind.name == "status":
        left_out = [None, last]
    elif last.name == "array_of_errcodes":
        left_out = [last, None]
    return [method(owner, name, procedure, each) for each in left_out]


def class_definition(owner: Class, procedures: dict[str, Procedure]) -> Iterator[str]:
    native = f"MPI_{owner.kind.capitalize()}"
    yield f"\nclass HAWSER_EXPORT {owner.name}{f' : public {owner.base}' if owner.base else ''} {{\npublic:"
    yield f"    explicit {owner.name}({native} own) : {owner.base or 'handle'}(own) {{}}"
    if not owner.base:
        yield f"    virtual ~{owner.name}() = default;\n    {native} handle;"
    for name in owner.methods:
        if name in BY_HAND:
            yield f"    {BY_HAND[name]}"
            continue
        pure = " = 0" if (owner.name, name) == ("Comm", "Clone") else ""
        yield from (f"    virtual {each.result} {each.signature}{pure};"
                    for each in overloads(owner, name, procedures))
    yield f"#ifdef HAWSER_MEMBERS_OF_{owner.name}\n    HAWSER_MEMBERS_OF_{owner.name}\n#endif\n}};"


def classes_header(callbacks: list[Procedure], procedures: list[Procedure], face: str) -> Iterator[str]:
    classes = read_classes(face)
    yield '#pragma once\n\n#include "cxx_members.hpp"\n#include "faces/codecs.hpp"\n'
    yield 'namespace hawser::face {\nextern "C" {'
    usable = [each for each in callbacks + procedures if not each.name.startswith("T_")]
    for form in (form for each in usable for form in each.forms(face) if not form.wide):
        yield f"{'typedef' if form.procedure.chapter == 'callbacks' else 'HAWSER_EXPORT'} {form.signature()};"
    yield '}  // extern "C"\n}  // namespace hawser::face\n\nnamespace MPI {\n\nusing namespace hawser::face;'
    yield from (f"class {each.name};" for each in classes)
    yield "using UserFunction = void(const void*, void*, int, const Datatype&);"
    by_name = {each.name: each for each in procedures}
    for each in classes:
        yield from class_definition(each, by_name)
    yield "\n}  // namespace MPI"


def constant_definition(constant: Constant, face: str) -> Iterator[str]:
    name, value = constant.name.partition("_")[2], constant.values[face]
    name = RENAMED.get(name, name)
    if constant.group in HANDLES and constant.group not in ("message", "session"):
        own = constant.group.capitalize()
        if own == "Comm":
            own = {"mpich": "Nullcomm", "openmpi": "Comm_Null"}[face] if "NULL" in name else "Intracomm"
        if face == "openmpi":
            value = f"reinterpret_cast<std::uintptr_t>(&native::{value[1:].partition(':')[0]})"
        yield f"HAWSER_EXPORT {own} {name}({value});"
    elif constant.group in ("buffer", "strings", "string_lists", "offset"):
        yield f"HAWSER_EXPORT extern const MPI_Aint {name} = {value};"
    elif face == "mpich" and not constant.c_type:  # Open MPI's header has their values.
        yield f"HAWSER_EXPORT extern const int {name} = {value};"


def classes_source(constants: list[Constant], procedures: list[Procedure], face: str) -> Iterator[str]:
    yield '#include "faces/cxx/support.hpp"\n\n#undef SEEK_CUR\n#undef SEEK_END\n#undef SEEK_SET\n'
    yield "namespace MPI {\n\nnamespace cxx = hawser::cxx;"
    by_name = {each.name: each for each in procedures}
    for owner in read_classes(face):
        for name in owner.methods:
            if name not in BY_HAND and (owner.name, name) != ("Comm", "Clone"):
                for each in overloads(owner, name, by_name):
                    yield f"\n{each.result} {owner.name}::{each.signature} {{"
                    yield from (f"    {line}" for line in each.body)
                    yield "}"
    yield ""
    for constant in constants:
        if face in constant.values and re.match("MPI_(?!T_|2.*COMPLEX)", constant.name):
            yield from constant_definition(constant, face)
    yield "\n}  // namespace MPI"
