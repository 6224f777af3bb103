"""Runs commands for tests: with a timeout and a memory cap, and leaving no process behind."""
import contextlib
import os
import resource
import shutil
import signal
import subprocess
import time
import uuid
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent
BUILD = Path(os.environ.get("TEST_BUILD", ROOT / "build")).resolve()
MPIRUN = BUILD / "bin/mpirun"
HAWSER = BUILD / "bin/hawser"
MPICC = BUILD / "bin/mpicc"
MPICXX = BUILD / "bin/mpicxx"
GIB = 1 << 30
# Sanitizers map terabytes that they never touch, so they must apply the memory cap themselves.
SANITIZED = bool(os.environ.get("TEST_SANITIZED"))
# A prefix that takes from root the rights by which it passes users' limits.
RIGHTS = "-ipc_lock,-sys_ptrace,-sys_resource"
AS_A_USER = ["setpriv", "--bounding-set", RIGHTS, "--inh-caps", RIGHTS] if os.geteuid() == 0 else []


def missing(what):
    """Skips a test aloud for want of a right or a package. In CI that is a failure."""
    if os.environ.get("CI"):
        pytest.fail(what)
    pytest.skip(what)


def program(name):
    return shutil.which(name) or missing(f"{name} is not installed")


def marked_processes(mark):
    """The live processes that inherited this mark, which only the test's own command was given."""
    found = []
    for folder in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            if mark.encode() in (folder / "environ").read_bytes():
                found.append(int(folder.name))
    return found


@contextlib.contextmanager
def started(*command, env=None, memory=2 * GIB, **options):
    """Yields a Popen. On leaving, fails the test if the command or any descendant is still alive."""
    mark = uuid.uuid4().hex
    environment = {name: value for name, value in os.environ.items() if not name.startswith("HAWSER_")}
    environment["XDG_CONFIG_HOME"] = str(BUILD / "no-config")  # Keeps the developer's own hawser.conf out.
    if SANITIZED:
        limits = f"hard_rss_limit_mb={4 * memory >> 20}:allocator_may_return_null=1"
        environment = {"ASAN_OPTIONS": limits, "TSAN_OPTIONS": limits} | environment
    options = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE,
               "text": True, "start_new_session": True} | options
    process = subprocess.Popen(
        [str(word) for word in command], env=environment | {"TEST_MARK": mark} | (env or {}),
        preexec_fn=None if SANITIZED else lambda: resource.setrlimit(resource.RLIMIT_DATA, (memory, memory)),
        **options)
    with process:
        try:
            yield process
            deadline = time.monotonic() + 10
            while (left := marked_processes(mark)) and time.monotonic() < deadline:
                time.sleep(0.02)
            assert not left, f"processes left behind: {left}"
        finally:
            for pid in marked_processes(mark):
                with contextlib.suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)
            process.kill()


def run(*command, timeout=120, input=None, status=0, **options):
    """Runs a command to its end and checks its exit status, unless `status` is None."""
    if input is not None:
        options["stdin"] = subprocess.PIPE
    with started(*command, **options) as process:
        try:
            out, err = process.communicate(input, timeout)
        except subprocess.TimeoutExpired as late:
            pytest.fail(f"no end after {timeout} s: {command}\n{late.stdout}\n{late.stderr}")
    assert status in (None, process.returncode), f"status {process.returncode}: {command}\n{out}\n{err}"
    return subprocess.CompletedProcess(command, process.returncode, out, err)


def mpirun(ranks, *command, **options):
    return run(MPIRUN, "-n", ranks, *command, **options)


def compiled(source, folder, *flags, compiler=MPICC):
    """Builds one source file as a user would, and returns the program's path."""
    output = Path(folder) / Path(source).stem
    run(compiler, "-O1", source, "-o", output, *flags)
    return output
