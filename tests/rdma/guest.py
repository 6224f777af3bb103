"""One virtual machine with Soft-RoCE devices, which runs commands in turn. See `rdma-vm` beside this file.

    done = guest.mpirun(program, hosts=3, ranks_per_host=2, env={"HAWSER_TRANSPORTS": "verbs"})
    assert done.counters["bytes_sent_verbs"] > 0 and done.stderr == ""

Host hN has the device rxeN. The hosts share one network stack, so TCP between them goes over `lo`.
"""
import contextlib
import itertools
import platform
import re
import select
import shlex
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pytest

import support

HERE = Path(__file__).resolve().parent
LOGIN = HERE / "login"
DEVICES = 4
MIB = 1 << 20
COUNTER = re.compile(r"(?m)^([a-z_]+) (\d+)\n")
# An emulated host is slow to answer.
LAUNCH = ["--launch-agent", LOGIN, "--launch-timeout", 60]


@dataclass
class Done:
    returncode: int
    stdout: str
    stderr: str  # Without the counters.
    counters: dict

    @property
    def notices(self):
        return re.findall(r"(?m)^hawser: .*", self.stderr)

    @property
    def passed(self):
        """The tests of a suite on harness.h. It fails if any was skipped."""
        assert "skipped" not in self.stdout
        return re.findall(r"(?m)^ok (\w+)$", self.stdout)

    def carried(self):
        """Bytes by transport, for those that carried any between ranks."""
        sent = {name: self.counters[f"bytes_sent_{name}"] for name in ("shm", "tcp", "verbs", "ofi")}
        return {name: count for name, count in sent.items() if count}


def job(*command, hosts=2, ranks_per_host=1, interfaces=None, options=()):
    """The words of an mpirun. `interfaces` gives each host's setting, in place of its device and `lo`."""
    words = [support.MPIRUN, *LAUNCH, "--set", "stats=1", *options]
    for host, own in enumerate(interfaces or [f"rxe{host},lo" for host in range(hosts)]):
        words += [":"] if host else []
        words += ["--host", f"h{host}:{ranks_per_host}", "-n", ranks_per_host]
        words += ["-env", "HAWSER_INTERFACES", own, *command]
    return words


class Guest:
    def __init__(self, machine, folder):
        self._machine = machine
        self._folder = folder
        self._numbers = itertools.count()

    def answer(self, timeout):
        if not select.select([self._machine.stdout], [], [], timeout)[0]:
            self._machine.terminate()
        return self._machine.stdout.readline() or pytest.fail(
            f"the guest has stopped: {(self._folder / 'log').read_text()}")

    def run(self, *command, env=None, timeout=180, status=0):
        """Runs a command in a fresh folder, and checks its exit status unless `status` is None."""
        folder = self._folder / str(next(self._numbers))
        folder.mkdir()
        line = shlex.join(str(word) for word in command)
        exports = [f"export {name}={shlex.quote(str(value))}\n" for name, value in (env or {}).items()]
        (folder / "command").write_text(f"{''.join(exports)}exec {line}\n")
        print(folder.name, timeout, file=self._machine.stdin, flush=True)
        returncode, strays = map(int, self.answer(timeout + 90).split())
        out, err = ((folder / name).read_text(errors="replace") for name in ("stdout", "stderr"))
        report = f"{line}\n{out}\n{err}"
        assert returncode != 124, f"no end after {timeout} s: {report}"
        assert status in (None, returncode), f"status {returncode}: {report}"
        assert strays == 0, f"processes left behind: {report}"
        counters = {name: int(value) for name, value in COUNTER.findall(err)}
        return Done(returncode, out, COUNTER.sub("", err), counters)

    def mpirun(self, *command, env=None, timeout=180, status=0, locked_kib=None, **shape):
        """`shape` is for job(). `locked_kib` maps host numbers to their `ulimit -l`."""
        limits = ",".join(f"h{host}:{kib}" for host, kib in (locked_kib or {}).items())
        return self.run(*job(*command, **shape), env={"LOCKED_KIB": limits} | (env or {}), timeout=timeout,
                        status=status)


@contextlib.contextmanager
def booted(folder):
    if platform.machine() != "x86_64":
        pytest.skip("the guest runs this machine's programs, and is an x86-64")
    support.program("qemu-system-x86_64")
    with open(folder / "log", "w") as log, support.started(
            HERE / "rdma-vm", "-d", DEVICES, HERE / "serve", cwd=folder, env={"RDMA_VM_TIMEOUT": "7200"},
            stdin=subprocess.PIPE, stderr=log, memory=6 * support.GIB) as machine:
        guest = Guest(machine, folder)
        assert guest.answer(600) == "ready\n"
        yield guest
        machine.communicate(timeout=60)
