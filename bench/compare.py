"""Run a benchmark on Hawser and on its peers, side by side, and print the ratios.

    ./dev bench shm            yardstick.c: 2 ranks, shared memory
    ./dev bench tcp            2 ranks, TCP on loopback
    ./dev bench crowd          8 ranks on 2 cores
    ./dev bench init           launch, MPI_Init, barrier, MPI_Finalize
    ./dev bench sizes          used buffers of 1 KiB to 16 MiB, plotted by size at each distance
    ./dev bench calls          calls.c: many other calls, at MPI_THREAD_SINGLE and MPI_THREAD_MULTIPLE
    ./dev bench overlap        overlap.c: what moves while a rank computes; also overlap-tcp
    ./dev bench threads        threads.c: small messages beside large ones, in 1 rank; threads-pair has 2
    ./dev bench io             interleaved.c: collective writes to a file under $TMPDIR
    ./dev bench gaps           independent writes through views with small gaps

Each peer runs in every configuration listed below, and each case takes its best peer. The runs are in a
network namespace that has only a loopback interface, so this needs root. blocks.py has the method.
"vs peers" is the best peer's time over Hawser's: above 1, Hawser is ahead. "vs baseline" is the same for a
second build of Hawser:

    ./dev bench shm --baseline OTHER/build --no-peers

--cases takes groups, names and shell patterns, and --peers takes the tables' headings:

    ./dev bench calls --cases window waitany 'mt_*probe*' --peers intel
"""
import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

from blocks import (Comparison, Entrant, Environment, Table, built_with, by_distance, interleave, print_row,
                    report)
from peers import Command, installed, isolate, launcher
from plot import plot_by_size, plot_ratios

Peer = tuple[str, str, Environment]  # Its label, package and environment.


class Suite(NamedTuple):
    what: str
    ranks: int
    groups: list[str]
    our_environment: Environment
    peers: list[Peer]
    source: str = "yardstick.c"
    variants: list[Environment] = [{}]


HERE = Path(__file__).resolve().parent
OB1 = {"OMPI_MCA_pml": "ob1"}
OVER_TCP = {"FI_PROVIDER": "tcp", "FI_TCP_IFACE": "lo", "UCX_TLS": "tcp,self", "UCX_NET_DEVICES": "lo"}
OMPI_UCX = {"OMPI_MCA_pml": "ucx", "OMPI_MCA_pml_ucx_tls": "any", "OMPI_MCA_pml_ucx_devices": "any"}
LOCAL: list[Peer] = [("ompi", "ompi5", OB1), ("ompi-ucx", "ompi5", OMPI_UCX), ("mpich", "mpich5", {}),
                     ("mvapich", "mvapich", {}), ("intel", "impi", {"I_MPI_FABRICS": "shm"})]
OUR_TCP = {"HAWSER_TRANSPORTS": "tcp", "HAWSER_INTERFACES": "lo"}
OUR_OFI = OUR_TCP | {"HAWSER_TRANSPORTS": "ofi", "HAWSER_OFI_PROVIDER": "tcp"}
TCP: list[Peer] = [
    ("ompi", "ompi5", OB1 | {"OMPI_MCA_btl": "tcp,self", "OMPI_MCA_btl_tcp_if_include": "lo",
                             "OMPI_MCA_coll": "^sm"}),
    ("mpich-ofi", "mpich5", OVER_TCP | {"MPIR_CVAR_NOLOCAL": "1", "MPIR_CVAR_CH4_NETMOD": "ofi"}),
    ("mpich-ucx", "mpich5", OVER_TCP | {"MPIR_CVAR_NOLOCAL": "1", "MPIR_CVAR_CH4_NETMOD": "ucx"})]
SUITES = {
    "shm": Suite("in shared memory", 2, ["p2p", "match", "dtype", "coll", "halo", "used"], {}, LOCAL),
    "tcp": Suite("over TCP on loopback", 2, ["p2p", "coll", "halo", "used"], OUR_TCP, TCP),
    "ofi": Suite("on libfabric's tcp provider", 2, ["p2p"], OUR_OFI, [p for p in TCP if p[0] == "mpich-ofi"]),
    "crowd": Suite("on 2 cores", 8, ["halo"], {}, [
        ("ompi", "ompi5", OB1), ("mpich", "mpich5", {}),
        ("intel-yield", "impi",
         {"I_MPI_FABRICS": "shm", "I_MPI_THREAD_YIELD": "2", "I_MPI_SPIN_COUNT": "1"})]),
    "init": Suite("from launch to exit", 2, ["init"], {}, [p for p in LOCAL if p[0] != "ompi-ucx"]),
    "sizes": Suite("in shared memory", 2, ["sizes"], {}, LOCAL),
    "calls": Suite("in shared memory", 2, [], {}, LOCAL, "calls.c", [{}, {"BENCH_MULTIPLE": "1"}]),
    "overlap": Suite("in shared memory", 2, [], {}, LOCAL, "overlap.c"),
    "overlap-tcp": Suite("over TCP on loopback", 2, [], OUR_TCP, TCP, "overlap.c"),
    "threads": Suite("with two threads", 1, [], {}, LOCAL, "threads.c"),
    "threads-pair": Suite("with two threads each", 2, [], {}, LOCAL, "threads.c"),
    "io": Suite("writing one file together", 2, ["collective"], {},
                [p for p in LOCAL if p[0] in ("ompi", "mpich")], "interleaved.c"),
    "gaps": Suite("writing one file independently", 2, ["independent"], {},
                  [p for p in LOCAL if p[0] == "mpich"], "interleaved.c"),
}


def peer_command(package: str, ranks: int, source: Path, scratch: Path) -> Command:
    prefix, program = installed(package), scratch / package
    headers = installed("mpich5") if package == "impi" else prefix  # Intel MPI has MPICH's ABI.
    if not program.exists():
        subprocess.run(["gcc", "-O2", "-pthread", source, "-o", program, f"-I{headers}/include",
                        f"-L{prefix}/lib", "-lmpi", f"-Wl,-rpath,{prefix}/lib",
                        "-Wl,--allow-shlib-undefined"], check=True)
    return [*launcher(package, ranks), program]


def hawser_entrant(label: str, prefix: Path, suite: Suite, scratch: Path) -> Entrant:
    program = built_with(prefix.resolve(), HERE / suite.source, scratch / label)
    command: Command = [prefix.resolve() / "bin/mpirun", "-n", str(suite.ranks), program]
    environment = suite.our_environment
    if environment is OUR_OFI:  # The very library that the peer uses.
        environment = environment | {"LD_PRELOAD": str(installed("mpich5") / "lib/libfabric.so.1")}
    return Entrant(label, command, environment, variants=suite.variants)


def print_overlap(tables: dict[str, Table], labels: list[str]) -> None:
    """Prints the share of its time in MPI that a rank is spared by computing before it waits."""
    for distance, table in tables.items():
        print_row(f"{distance}, moved meanwhile", labels)
        for case, busy in table.items():
            idle = table.get(case.replace("busy", "idle"), {})
            if case.startswith("busy"):
                print_row(case, [f"{1 - busy[label] / idle[label]:.0%}" if label in busy and label in idle
                                 else "-" for label in labels])


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("suite", choices=SUITES)
    parser.add_argument("--prefix", type=Path, default=Path("build"), help="Hawser's prefix")
    parser.add_argument("--baseline", type=Path, help="the prefix of a second Hawser, to run beside it")
    parser.add_argument("--no-peers", action="store_true", help="leave out the other MPIs")
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--cases", "--groups", nargs="+", help="in place of the suite's")
    parser.add_argument("--peers", nargs="+", help="in place of all of the suite's")
    return parser.parse_args()


def main() -> None:
    options = parse_arguments()
    suite = SUITES[options.suite]
    groups = options.cases or suite.groups
    labels = [label for label, _, _ in suite.peers]
    if unknown := set(options.peers or []).difference(labels):
        sys.exit(f"this suite has no peer {', '.join(unknown)}; it has {', '.join(labels)}")
    peers = [] if options.no_peers else [peer for peer in suite.peers if peer[0] in (options.peers or labels)]
    for package in {package for _, package, _ in peers} | ({"mpich5"} if peers else set()):
        installed(package)
    isolate()
    if options.suite == "crowd":
        os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])

    comparisons = [Comparison("vs peers", "hawser", [label for label, _, _ in peers])] if peers else []
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        os.environ["BENCH_FILE"] = str(scratch / "array")
        entrants = [Entrant(label, peer_command(package, suite.ranks, HERE / suite.source, scratch),
                            environment, may_fail=True, variants=suite.variants)
                    for label, package, environment in peers]
        if options.baseline:
            entrants.append(hawser_entrant("baseline", options.baseline, suite, scratch))
            comparisons.append(Comparison("vs baseline", "hawser", ["baseline"]))
        entrants.append(hawser_entrant("hawser", options.prefix, suite, scratch))
        has_own_cores = 2 <= suite.ranks <= len(os.sched_getaffinity(0)) and suite.source != "threads.c"
        samples = interleave(entrants, groups, options.rounds, scratch / "line" if has_own_cores else None)

    what = f"{suite.ranks} ranks {suite.what}"
    print(f"{options.suite}: {what}; {' '.join([suite.source, *groups])}; {options.rounds} rounds")
    ratios = report(samples, comparisons)
    if suite.source == "overlap.c":
        print_overlap(by_distance(samples), list(samples))
    if options.suite == "sizes":
        plot_by_size(options.prefix / "bench/sizes.svg", by_distance(samples), list(samples))
    elif peers and len(ratios[0]) > 1:
        plot_ratios(options.prefix / f"bench/{options.suite}.svg",
                    f"{what}: best peer's time / Hawser's, a dot for each distance", ratios[0])


if __name__ == "__main__":
    main()
