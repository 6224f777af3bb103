"""What the tests of other launchers share."""
import pytest

import peers
from support import program

AS_ROOT = {"OMPI_ALLOW_RUN_AS_ROOT": "1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1"}
# Any rank may name its launcher's variable for it.
RANK = "${PMI_RANK:-${PMI_ID:-$PMIX_RANK}}"

ON_ONE_HOST = {
    "pmix": "srun --mpi=pmix --overcommit -N 1",
    "pmi2": "srun --mpi=pmi2 --overcommit -N 1",
    "mpich": "mpiexec.mpich",
    "mpich_port": "mpiexec.mpich -pmi-port",
    "openmpi": "mpirun.openmpi --oversubscribe",
    "openmpi5": "openmpi5 --oversubscribe",
}
ON_THREE_HOSTS = {
    "pmix_hosts": "srun --mpi=pmix -N 3",
    "pmi2_hosts": "srun --mpi=pmi2 -N 3 --distribution=cyclic",
    "mpich_hosts": "mpiexec.mpich -launcher-exec /run/testnet/bin/ssh -hosts h0,h1,h2",
    "openmpi_hosts": "mpirun.openmpi --host h0:2,h1:2,h2:2 --map-by node",
}
LAUNCHERS = ON_ONE_HOST | ON_THREE_HOSTS


def launchers(*quick, among=LAUNCHERS):
    """Runs a test under each launcher: those named in the quick tier, and the rest in the slow one."""
    return pytest.mark.parametrize("launcher", [
        pytest.param(name, marks=[] if name in quick else [pytest.mark.slow]) for name in among])


def open_mpi_5():
    if not (peers.FOLDER / "ompi5").exists():
        program("micromamba")
    return peers.installed("ompi5") / "bin/mpirun"


def words_of(launcher):
    name, *options = LAUNCHERS[launcher].split()
    return [open_mpi_5() if name == "openmpi5" else program(name), *options]


class Site:
    """Commands run on h0, and take the options of `support.run`."""

    def __init__(self, net, folder):
        self.net = net
        self.folder = folder

    def _options(self, options):
        env = AS_ROOT | {"SLURM_CONF": str(self.folder / "slurm.conf")} | options.get("env", {})
        return {"cwd": self.folder} | options | {"env": env}

    def run(self, *command, **options):
        return self.net.run(*command, **self._options(options))

    def started(self, *command, **options):
        return self.net.started(*command, **self._options(options))

    def launch(self, launcher, ranks, *command, **options):
        return self.run(*words_of(launcher), "-n", ranks, *command, **options)
