"""The MPIR interface and `hawser attach`, with gdb as the debugger."""
import re
import shutil
import subprocess

import pytest
from cluster import cluster
from launching import assert_one_line, read_until, reports
from support import BUILD, HAWSER, MPIRUN, program, run

# mpirun may have no debugging information, so an entry is read as three words.
AT_BREAKPOINT = """
set var *(int*)&MPIR_being_debugged = 1
break MPIR_Breakpoint
continue
printf "state %d\\n", *(int*)&MPIR_debug_state
set $entry = *(char***)&MPIR_proctable
while $entry < *(char***)&MPIR_proctable + 3 * *(int*)&MPIR_proctable_size
    printf "entry %s %s %d\\n", $entry[0], $entry[1], *(int*)($entry + 2)
    set $entry = $entry + 3
end
shell sleep 0.5; touch released
continue
"""


@pytest.fixture(scope="module")
def net():
    program("gdb")
    with cluster(rails=1) as made:
        yield made


def test_debugger_finds_every_rank_while_they_wait(net, actor, tmp_path):
    (tmp_path / "commands").write_text("starti\n" + AT_BREAKPOINT)
    rank = 'echo $(hostname) $0 $$ >place.$HAWSER_JOB_RANK; exec "$@"'
    said = net.run("gdb", "-q", "-batch", "-nx", "-x", "commands", "--args", MPIRUN, "-H", "h0,h1:2",
                   "/bin/sh", "-c",
                   rank, "/bin/sh", actor, "system=test -e released || touch joined.early", "report",
                   cwd=tmp_path).stdout
    places = [(tmp_path / f"place.{rank}").read_text().strip() for rank in range(3)]
    assert [place.split()[0] for place in places] == ["h0", "h1", "h1"]
    assert re.findall(r"(?m)^entry (.*)$", said) == places and "state 1\n" in said
    assert not (tmp_path / "joined.early").exists()
    assert sorted(re.findall(r"rank \d of .*", said)) == reports(3) and "exited normally" in said


def test_symbols_outlive_stripping(tmp_path):
    run(program("strip"), shutil.copy(BUILD / "bin/mpirun", tmp_path))
    assert {"MPIR_Breakpoint", "MPIR_proctable", "MPIR_proctable_size", "MPIR_being_debugged",
            "MPIR_debug_state"} \
        <= set(run("nm", "--dynamic", tmp_path / "mpirun").stdout.split())


def test_attach_opens_gdb_on_the_rank(net, actor, tmp_path):
    script = 'echo $$ >pid; exec "$@"'
    (tmp_path / "hosts").write_text("h0\nh1 port=2201\n")
    (tmp_path / "agent").write_text('#!/bin/sh\n[ "$1 $2" = "-p 2201" ] && shift 2 && exec ssh "$@"\n')
    (tmp_path / "agent").chmod(0o755)
    with net.started("sh", "-c", script, "sh", MPIRUN, "-f", "hosts", "--launch-agent", tmp_path / "agent",
                     "-ppn", 1, "-n", 2, actor, "barrier", "0:print=up\n",
                     "0:system=read line", "barrier", stdin=subprocess.PIPE, cwd=tmp_path) as job:
        read_until(job.stdout.fileno(), "up\n")
        number = (tmp_path / "pid").read_text().strip()
        for rank, call in enumerate(["system", "hawser::api::barrier"]):
            for_gdb = ["-batch", "-nx", "-ex", "shell hostname", "-ex", "bt"]
            said = net.run(HAWSER, "attach", number, rank, *for_gdb).stdout
            assert f"h{rank}\n" in said and call in said
        assert_one_line(net.run(HAWSER, "attach", number, 2, status=1).stderr, "no running rank 2")
        assert_one_line(net.run(HAWSER, "attach", number, status=2).stderr, "a job and a rank")
        job.communicate("\n", 60)
        assert job.returncode == 0
