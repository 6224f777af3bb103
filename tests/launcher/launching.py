"""What the launcher's tests share."""
import os
import select
import time
from pathlib import Path

from support import compiled, missing, program, run

RANK = "$HAWSER_JOB_RANK"
PYTHON = "/usr/bin/python3"
PLUGIN = Path(__file__).with_name("plugin.c")


def lines(result):
    return sorted(result.stdout.splitlines())


def reports(size):
    """What `actor report` prints in a job of this size."""
    return sorted(f"rank {rank} of {size}, sum {size * (size - 1) // 2}" for rank in range(size))


def assert_one_line(text, *pieces):
    """A crash's backtrace may follow it."""
    text = text.partition("  Backtrace")[0]
    assert text.startswith("hawser: ") and text.count("\n") == 1 and text.endswith("\n"), text
    for piece in pieces:
        assert piece in text


def wait_for(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.01)


def read_until(descriptor, wanted, count=1):
    """Reads from a live process until the text has come `count` times, and not a byte further."""
    got = ""
    while got.count(wanted) < count:
        assert select.select([descriptor], [], [], 30)[0], f"no {wanted!r} in {got!r}"
        byte = os.read(descriptor, 1)
        assert byte, f"the output ended without {wanted!r}: {got!r}"
        got += byte.decode("latin-1")
    return got


def state_of(pid):
    return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0]


def built(path, source, *flags, compiler="cc"):
    """Compiles C text, by default without MPI."""
    path.parent.mkdir(exist_ok=True)
    Path(f"{path}.c").write_text(source)
    return compiled(f"{path}.c", path.parent, *flags, compiler=compiler)


def system_library(name):
    path = Path(run("cc", f"-print-file-name={name}").stdout.strip())
    return path.resolve() if path.is_absolute() else missing(f"{name} is not installed")


def original(face):
    """The file, with its whole version in its name, of Debian's library for that ABI."""
    return system_library({"mpich": "libmpich.so.12", "openmpi": "libmpi.so.40"}[face])


def header_flags(face):
    return [word for word in run(program(f"mpicc.{face}"), "-show").stdout.split() if word.startswith("-I")]
