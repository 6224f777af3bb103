"""Ways to run an application's job. Each checks afterwards that its ranks had Hawser and no other MPI."""
import itertools
import re
import subprocess
import time
from pathlib import Path

import support
from support import BUILD, MPIRUN

SECONDS = 600
RAILS = [0, 1]
ENVIRONMENT = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "HAWSER_STATS": "1"}


class OneHost:
    def __init__(self, folder, witness):
        self.folder = folder
        self.witness = witness
        self.options = {"cwd": folder, "env": ENVIRONMENT}

    def write(self, name, text):
        (self.folder / name).write_text(text)

    def read(self, name):
        return (self.folder / name).read_text()

    def prepare(self, *command):
        """A step that comes before the job."""
        support.run(*command, **self.options)

    def run(self, ranks, *command, status=0):
        for record in self.folder.glob("maps.*"):
            record.unlink()
        done = self.launch(ranks, ["-n", ranks, "-x", f"LD_AUDIT={self.witness}",
                                   "-x", f"WITNESS_FOLDER={self.folder}", *command], status)
        for rank in range(ranks):
            mapped = set(self.read(f"maps.{rank}").splitlines())
            assert str(BUILD / "lib/libhawser.so") in mapped, f"rank {rank} had no Hawser"
            others = [path for path in mapped if re.match(r"lib(mpi|open-pal|open-rte)", Path(path).name)
                      and not path.startswith(f"{BUILD}/lib/")]
            assert not others, f"rank {rank} had another MPI: {others}"
        return done

    def launch(self, ranks, words, status):
        return support.run(MPIRUN, *words, timeout=SECONDS, status=status, **self.options)


class TwoHosts(OneHost):
    """Each host has half of the ranks."""

    def __init__(self, folder, witness, net):
        super().__init__(folder, witness)
        self.net = net

    def launch(self, ranks, words, status):
        hosts = ["--host", f"h0:{ranks // 2},h1:{ranks // 2}"]
        # Files, since nothing would empty a pipe while the rails are seen to.
        with open(self.folder / "stdout", "w") as output, open(self.folder / "stderr", "w") as errors:
            with self.net.started(MPIRUN, *hosts, *words, stdout=output, stderr=errors,
                                  **self.options) as job:
                self.meanwhile(job)
                job.wait(SECONDS)
        done = subprocess.CompletedProcess(words, job.returncode, self.read("stdout"), self.read("stderr"))
        assert done.returncode == status, done.stdout[-2000:] + done.stderr
        assert status != 0 or counter(done, "bytes_sent_tcp") > 0  # An aborted job gives no counters.
        return done

    def meanwhile(self, job):
        pass


class OneCut(TwoHosts):
    """The busier rail goes down for good. Until then both crawl, so that the job cannot end first."""

    def launch(self, ranks, words, status):
        self.set_rate("2mbit")
        done = super().launch(ranks, words, status)
        assert counter(done, "failovers") >= 1
        assert re.search(rf"link rail{self.cut} to h[01] failed .* No data was lost", done.stderr)
        return done

    def set_rate(self, rate):
        for rail in RAILS:
            self.net.rail("rate", "h0", rail, rate)

    def meanwhile(self, job):
        files = [f"/sys/class/net/rail{rail}/statistics/tx_bytes" for rail in RAILS]
        sent = [0]
        deadline = time.monotonic() + SECONDS
        while max(sent) < 500_000:
            assert job.poll() is None and time.monotonic() < deadline, self.read("stderr")
            time.sleep(0.1)
            sent = [int(number) for number in self.net.run("cat", *files).stdout.split()]
        self.cut = sent.index(max(sent))
        self.net.rail("down", "h1", self.cut)
        self.set_rate("off")


class CutsInTurn(TwoHosts):
    """One fault and its cure follow another, for as long as the job runs."""

    def launch(self, ranks, words, status):
        done = super().launch(ranks, words, status)
        assert counter(done, "failovers") >= 2
        return done

    def meanwhile(self, job):
        cuts = itertools.cycle([("down", "up", "h1", 0), ("down", "up", "h0", 1),
                                ("blackhole", "heal", "h0", 0), ("reset", "reset", "h1", 1)])
        deadline = time.monotonic() + SECONDS
        while job.poll() is None:
            assert time.monotonic() < deadline
            fault, cure, host, rail = next(cuts)
            for action in fault, cure:
                time.sleep(2 if action == "heal" else 0.3)
                self.net.rail(action, host, rail)


def counter(done, name):
    return int(re.search(rf"(?m)^{name} (\d+)$", done.stderr)[1])
