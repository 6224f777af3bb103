"""Run yardstick.c on Hawser and on its peers, side by side, and print the ratios.

    ./dev bench shm      2 ranks, shared memory
    ./dev bench tcp      2 ranks, TCP on loopback
    ./dev bench crowd    8 ranks on 2 cores
    ./dev bench init     launch, MPI_Init, barrier, MPI_Finalize
    ./dev bench io       2 ranks, interleaved.c: collective writes to a file under $TMPDIR

Each peer runs in every configuration listed below, and each case takes its best peer. The runs are
interleaved, in a network namespace that has only a loopback interface, so this needs root.
"ratio" is best peer's time / Hawser's time: above 1, Hawser is ahead.
"""
import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from peers import Command, installed, isolate, launcher
from plot import plot_ratios

Environment = dict[str, str]
Timings = dict[str, float]
Peer = tuple[str, str, Environment]

HERE = Path(__file__).resolve().parent
OB1 = {"OMPI_MCA_pml": "ob1"}
OVER_TCP = {"FI_PROVIDER": "tcp", "FI_TCP_IFACE": "lo", "UCX_TLS": "tcp,self", "UCX_NET_DEVICES": "lo"}
OMPI_UCX = {"OMPI_MCA_pml": "ucx", "OMPI_MCA_pml_ucx_tls": "any", "OMPI_MCA_pml_ucx_devices": "any"}
LOCAL: list[Peer] = [("ompi", "ompi5", OB1), ("ompi-ucx", "ompi5", OMPI_UCX), ("mpich", "mpich5", {}),
                     ("mvapich", "mvapich", {}), ("intel", "impi", {"I_MPI_FABRICS": "shm"})]
# Ranks, groups, Hawser's environment, and peers as (label, package, environment).
SUITES: dict[str, tuple[int, list[str], Environment, list[Peer]]] = {
    "shm": (2, ["p2p", "match", "dtype", "coll", "halo"], {}, LOCAL),
    "tcp": (2, ["p2p", "coll", "halo"], {"HAWSER_TRANSPORTS": "tcp", "HAWSER_INTERFACES": "lo"}, [
        ("ompi", "ompi5", OB1 | {"OMPI_MCA_btl": "tcp,self", "OMPI_MCA_btl_tcp_if_include": "lo",
                                 "OMPI_MCA_coll": "^sm"}),
        ("mpich-ofi", "mpich5", OVER_TCP | {"MPIR_CVAR_NOLOCAL": "1", "MPIR_CVAR_CH4_NETMOD": "ofi"}),
        ("mpich-ucx", "mpich5", OVER_TCP | {"MPIR_CVAR_NOLOCAL": "1", "MPIR_CVAR_CH4_NETMOD": "ucx"})]),
    "crowd": (8, ["halo"], {}, [
        ("ompi", "ompi5", OB1), ("mpich", "mpich5", {}),
        ("intel-yield", "impi",
         {"I_MPI_FABRICS": "shm", "I_MPI_THREAD_YIELD": "2", "I_MPI_SPIN_COUNT": "1"})]),
    "init": (2, ["init"], {}, [p for p in LOCAL if p[0] != "ompi-ucx"]),
    "io": (2, [], {}, [p for p in LOCAL if p[0] in ("ompi", "mpich")]),
}


def peer_command(package: str, ranks: int, source: Path, scratch: Path) -> Command:
    prefix, program = installed(package), scratch / package
    headers = installed("mpich5") if package == "impi" else prefix  # Intel MPI has MPICH's ABI.
    if not program.exists():
        subprocess.run(["gcc", "-O2", source, "-o", program, f"-I{headers}/include",
                        f"-L{prefix}/lib", "-lmpi", f"-Wl,-rpath,{prefix}/lib",
                        "-Wl,--allow-shlib-undefined"], check=True)
    return [*launcher(package, ranks), program]


def run(label: str, command: Command, environment: Environment, groups: list[str]) -> Timings:
    """Returns {case: microseconds}; empty where the run failed."""
    start = time.perf_counter()
    done = subprocess.run(["timeout", "-k", "2", "120", *command, *groups], text=True,
                          capture_output=True, stdin=subprocess.DEVNULL, env=os.environ | environment)
    if done.returncode:
        print(f"{label} failed with {done.returncode}: {done.stderr[-300:]}", file=sys.stderr)
        return {}
    if groups == ["init"]:
        return {"init": (time.perf_counter() - start) * 1e6}
    rows = (line.split() for line in done.stdout.splitlines())
    return {row[0]: float(row[1]) for row in rows if len(row) == 2 and row[0][-1].isdigit()}


def report(samples: dict[str, list[Timings]]) -> dict[str, float]:
    if failed := [label for label, runs in samples.items() if not runs]:
        sys.exit(f"no ratio without {', '.join(failed)}")
    table = {label: {case: statistics.median(run[case] for run in runs) for case in runs[0]}
             for label, runs in samples.items()}
    ours = table.pop("hawser", {})
    labels = [*table, *(["hawser", "ratio"] if ours else [])]
    print(f"{'microseconds':20}" + "".join(f"{label:>12}" for label in labels))
    ratios = {}
    for case in next(iter(table.values())):
        row = [column[case] for column in table.values()]
        if ours:
            ratios[case] = min(row) / ours[case]
            row += [ours[case], ratios[case]]
        print(f"{case:20}" + "".join(f"{value:12.3f}" for value in row))
    if ratios:
        worst = min(ratios, key=ratios.__getitem__)
        print(f"geomean {statistics.geometric_mean(ratios.values()):.2f} worst {ratios[worst]:.2f} {worst}")
    return ratios


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("suite", choices=SUITES)
    parser.add_argument("--prefix", type=Path, help="Hawser's prefix; without it only the peers run")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--groups", nargs="+", help="of yardstick.c, in place of the suite's")
    args = parser.parse_args()
    ranks, groups, our_environment, peers = SUITES[args.suite]
    for package in {"mpich5", *(peer[1] for peer in peers)}:
        installed(package)
    isolate()
    source = HERE / ("interleaved.c" if args.suite == "io" else "yardstick.c")
    if args.suite == "crowd":
        os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])

    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        os.environ["BENCH_FILE"] = str(scratch / "array")
        entrants = [(label, peer_command(package, ranks, source, scratch), environment)
                    for label, package, environment in peers]
        if args.prefix:
            tools, program = args.prefix.resolve() / "bin", scratch / "hawser"
            subprocess.run([tools / "mpicc", "-O2", source, "-o", program], check=True)
            entrants.append(("hawser", [tools / "mpirun", "-n", str(ranks), program], our_environment))
        samples: dict[str, list[Timings]] = {label: [] for label, _, _ in entrants}
        for _ in range(args.rounds):
            for label, command, environment in entrants:
                if result := run(label, command, environment, args.groups or groups):
                    samples[label].append(result)
                elif label == "hawser":
                    sys.exit("hawser did not finish the yardstick")
    if len(ratios := report(samples)) > 1:
        plot_ratios(args.prefix / f"bench/{args.suite}.svg", f"{args.suite}: best peer's time / Hawser's",
                    {case: [ratio] for case, ratio in ratios.items()})


if __name__ == "__main__":
    main()
