"""Writes a wrapper for each procedure of mpi.h that takes a buffer: wrap_calls.py MPI.H OUTPUT.C"""
import re
import sys
from pathlib import Path

BUFFERS = {"buf", "buffer", "sendbuf", "recvbuf", "inbuf", "outbuf", "inoutbuf", "base", "origin_addr",
           "compare_addr", "result_addr"}
# These take memory that holds no message.
OTHERS = re.compile(r"MPI_T_|MPI_Free_mem|(?i:.*buffer_(attach|detach)|.*(attach|detach)_buffer)")


def wrapper(name, parameters):
    arguments = []
    for parameter in parameters.split(","):
        argument = re.search(r"(\w+)\s*(\[\w*\])*\s*$", parameter)[1]
        is_buffer = argument in BUFFERS and re.search(r"void\s*\*", parameter)
        arguments.append(f"on_device({argument})" if is_buffer else argument)
    call = ", ".join(arguments)
    return f"int {name}({parameters}) {{ return P{name}({call}); }}\n" if "on_device" in call else ""


if __name__ == "__main__":
    declared = re.findall(r"\bint (MPI_\w+)\(([^;()]*void\s*\*[^;()]*)\);", Path(sys.argv[1]).read_text())
    wrappers = [wrapper(name, parameters) for name, parameters in declared if not OTHERS.match(name)]
    assert sum(map(bool, wrappers)) > 250, "mpi.h no longer looks as it did"
    heading = "#include <mpi.h>\nvoid* on_device(const void* buffer);\n"
    Path(sys.argv[2]).write_text(heading + "".join(wrappers))
