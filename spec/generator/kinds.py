"""The kinds that a parameter can have, and their types in C and in api/."""
from dataclasses import dataclass
from enum import Enum, auto


class Family(Enum):
    """Kinds of one family cross a face in the same way."""
    INTEGER = auto()      # An int that means the same in every ABI.
    ENUMERATION = auto()  # An int whose named values, the constants' group of that name, differ by ABI.
    COUNT = auto()        # Any width in C, and 64 bits in api/.
    HANDLE = auto()
    STATUS = auto()
    POINTER = auto()      # Has one C type, whichever its direction.
    FUNCTION = auto()
    OTHER = auto()


@dataclass(frozen=True)
class Kind:
    name: str
    family: Family
    c: str
    api: str = ""
    wide: str = ""  # The C type in a _c form, if it differs.


HANDLES = "comm datatype errhandler file group info message op request session win".split()
TOOL_HANDLES = "enum cvar_handle pvar_handle pvar_session event_instance event_registration".split()
TOOL_ENUMERATIONS = ["cb_safety", "source_order"]
ENUMERATIONS = """access_mode assertion binding block_size combiner comparison distribution error keyval
    lock_type order pvar_class rank scope split_type tag thread_level topology typeclass verbosity
    whence""".split() + [f"t_{name}" for name in TOOL_ENUMERATIONS]


def function(name: str, api: str = "", has_wide_form: bool = False) -> Kind:
    c = f"MPI_{name.capitalize()}_function"
    return Kind(f"{name}_fn", Family.FUNCTION, f"{c}*", api, f"{c}_c*" if has_wide_form else "")


KINDS = {kind.name: kind for kind in [
    # `index` counts from 1 in Fortran; `member` is a rank that cannot be one of the named ones.
    *(Kind(name, Family.INTEGER, "int", "int") for name in ["int", "logical", "index", "member", "weight"]),
    *(Kind(name, Family.ENUMERATION, f"MPI_T_{name[2:]}" if name.startswith("t_") else "int", "int")
      for name in ENUMERATIONS),
    *(Kind(name, Family.HANDLE, f"MPI_{name.capitalize()}", f"{name.capitalize()}Handle")
      for name in HANDLES),
    Kind("count", Family.COUNT, "int", "Count", "MPI_Count"),
    Kind("displacement", Family.COUNT, "int", "Count", "MPI_Aint"),
    Kind("bytes", Family.COUNT, "MPI_Aint", "Count", "MPI_Count"),
    Kind("aint", Family.COUNT, "MPI_Aint", "Count"),
    Kind("offset", Family.COUNT, "MPI_Offset", "Count"),
    Kind("view_start", Family.COUNT, "MPI_Offset", "Count"),  # May be MPI_DISPLACEMENT_CURRENT.
    Kind("large", Family.COUNT, "MPI_Count", "Count"),
    Kind("status", Family.STATUS, "MPI_Status", "Status"),
    # `buffer` and `string` are const when they go in. An `out` attachment, attribute or pointer is
    # really a void**.
    *(Kind(name, Family.POINTER, "void*", "void*")
      for name in ["buffer", "memory", "attachment", "attribute", "pointer", "state"]),
    Kind("string", Family.POINTER, "char*", "char*"),
    Kind("strings", Family.POINTER, "char**", "char**"),
    Kind("string_lists", Family.POINTER, "char***", "char***"),
    Kind("argv", Family.POINTER, "char***", "char***"),
    function("user", "ReduceCallback", has_wide_form=True),
    *(function(name, "CopyCallback")
      for name in ["copy", "comm_copy_attr", "type_copy_attr", "win_copy_attr"]),
    *(function(name, "DeleteCallback")
      for name in ["delete", "comm_delete_attr", "type_delete_attr", "win_delete_attr"]),
    *(function(f"{name}_errhandler", "ErrorCallback") for name in ["comm", "file", "session", "win"]),
    *(function(f"grequest_{name}", f"{name.capitalize()}Callback") for name in ["query", "free", "cancel"]),
    function("datarep_extent", "ExtentCallback"),
    function("datarep_conversion", "ConversionCallback", has_wide_form=True),
    *(Kind(f"event_{name}_fn", Family.FUNCTION, f"MPI_T_event_{name}_function*", f"{role}Callback")
      for name, role in [("cb", "Event"), ("free_cb", "Released"), ("dropped_cb", "Dropped")]),
    *(Kind(f"t_{name}", Family.OTHER, f"MPI_T_{name}", "void*") for name in TOOL_HANDLES),
    Kind("range", Family.OTHER, "int", "int"),  # First, last and stride.
    Kind("double", Family.OTHER, "double", "double"),
    Kind("void", Family.OTHER, "void", "void"),
]}
