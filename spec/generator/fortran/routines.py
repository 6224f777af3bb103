"""Which procedures Fortran has, and which of their parameters."""
from dataclasses import dataclass

from ..kinds import Family
from ..procedures import Form, Parameter, Procedure, parse_procedure

ONLY_IN_FORTRAN = [
    "F_sync_reg(inout buffer buf) returns=void",
    "Sizeof(buffer x, out int size)",
    "Status_f2f08(status f_status, out status f08_status)",
    "Status_f082f(status f08_status, out status f_status)",
]
# These hold in an INTEGER what their successors hold in an address, and mpi_f08 lacks them.
FIRST_ATTRIBUTE_CALLS = {"Attr_delete", "Attr_get", "Attr_put", "Keyval_create", "Keyval_free"}
STARTING_CALLS = {"Init", "Init_thread", "Info_create_env"}
# The bindings do these themselves, so every face has them.
WITHOUT_C_FUNCTION = {"Aint_add", "Aint_diff", "F_sync_reg", "Sizeof", "Status_f2f08", "Status_f082f"}

# These have no request, and yet what they do with a buffer's address outlasts them.
KEEP_ADDRESS = ("_attach", "_attach_buffer", "_begin", "_end", "Get_address", "F_sync_reg")


def is_choice(parameter: Parameter) -> bool:
    """Whether it is a buffer of any type and rank."""
    if parameter.kind.name == "attachment":
        return parameter.direction == "in"
    return parameter.kind.name in ("buffer", "memory") and not parameter.name.startswith("logical_")


@dataclass(frozen=True)
class Routine:
    """A form as Fortran sees it."""
    form: Form

    @property
    def procedure(self) -> Procedure:
        return self.form.procedure

    @property
    def name(self) -> str:
        return self.form.name

    @property
    def is_old(self) -> bool:
        return self.procedure.chapter == "removed" or self.procedure.name in FIRST_ATTRIBUTE_CALLS

    @property
    def parameters(self) -> list[Parameter]:
        starts = self.procedure.name in STARTING_CALLS
        return [each for each in self.form.parameters if not (starts and each.name in ("argc", "argv"))]

    @property
    def has_choice(self) -> bool:
        return any(map(is_choice, self.parameters))

    @property
    def keeps_buffer(self) -> bool:
        """Whether a temporary copy of a buffer, which lasts only until the call returns, would not do."""
        return self.has_choice and (self.procedure.chapter == "one_sided"
                                    or self.procedure.name.endswith(KEEP_ADDRESS)
                                    or any(each.kind.name == "request" for each in self.parameters))

    @property
    def detaches(self) -> bool:
        return any(each.kind.name == "attachment" and each.direction == "out" for each in self.parameters)

    @property
    def allocates(self) -> bool:
        return any(each.kind.name == "pointer" for each in self.parameters)

    @property
    def has_error(self) -> bool:
        return self.procedure.returns.name == "error" and self.procedure.name != "Pcontrol"

    @property
    def is_function(self) -> bool:
        return self.procedure.returns.name not in ("error", "void")

    @property
    def has_f08_entry(self) -> bool:
        """Whether mpi_f08 passes its arguments otherwise than mpif.h does."""
        return not self.is_old and (self.has_choice or self.detaches)

    @property
    def has_address_entry(self) -> bool:
        return self.procedure.name != "Sizeof" and not (self.form.wide and self.has_f08_entry)

    @property
    def is_overload(self) -> bool:
        """Whether a _c form differs in a way by which a generic call can choose it."""
        return any(each.wide_only or (each.kind.family is Family.COUNT and each.kind.c == "int")
                   for each in self.parameters)

    def is_in(self, face: str) -> bool:
        if self.procedure.chapter == "removed" or self.procedure.name in WITHOUT_C_FUNCTION:
            return True
        return self.form in self.procedure.forms(face)

    def binding_label(self, prefix: str) -> str:
        """The symbol of Hawser's own mpi_f08 for a procedure that keeps a buffer."""
        return f"hawser_{prefix}{self.name}_cfi"

    def entry(self, prefix: str, f08: bool) -> str:
        """The function in entries.cpp, of which the exported names are aliases."""
        return f"fortran_{prefix}{self.name}{'_f08' if f08 and self.has_f08_entry else ''}"


def routines(procedures: list[Procedure]) -> list[Routine]:
    bound = [each for each in procedures
             if each.chapter != "conversions" and not each.name.startswith("T_")
             and not each.name.endswith("_c")]
    bound += [parse_procedure(entry, "fortran") for entry in ONLY_IN_FORTRAN]
    return [Routine(Form(procedure, wide)) for procedure in bound for wide in (False, True)
            if not wide or any(parameter.kind.wide for parameter in procedure.parameters)]
