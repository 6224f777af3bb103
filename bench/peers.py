"""The other MPIs, which come from conda-forge (micromamba) into $MPI_PEERS, by default ~/.cache/mpi-peers."""
import os
import subprocess
import sys
from pathlib import Path

Command = list[str | Path]

FOLDER = Path(os.environ.get("MPI_PEERS", Path.home() / ".cache/mpi-peers"))
PACKAGES = {"ompi5": "openmpi=5", "mpich5": "mpich=5", "mvapich": "mvapich", "impi": "impi_rt"}


def installed(package: str, *contents: str) -> Path:
    """The prefix of a peer, or of an environment with other contents."""
    prefix = FOLDER / package
    if not (prefix / "bin/mpiexec").exists():
        subprocess.run(["micromamba", "create", "-q", "-y", "-p", prefix, "-c", "conda-forge",
                        *(contents or [PACKAGES[package]])], check=True)
    return prefix


def launcher(package: str, ranks: int) -> Command:
    if package == "ompi5":
        flags = ["--allow-run-as-root", "--oversubscribe"]
    else:
        flags = ["-launcher", "fork", "-hosts", "127.0.0.1", "-localhost", "127.0.0.1"]
        flags += ["-bind-to", "core"] if ranks == 2 and package != "impi" else []
    return [installed(package) / "bin/mpiexec", *flags, "-n", str(ranks)]


def isolate() -> None:
    """Starts this script anew in a network namespace that has only a loopback interface. It needs root."""
    if "BENCH_ISOLATED" not in os.environ:
        os.execvpe("unshare", ["unshare", "--net", sys.executable, *sys.argv],
                   os.environ | {"BENCH_ISOLATED": "1"})
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
