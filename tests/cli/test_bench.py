"""hawser bench. Its figures are only checked against what a rail was limited to."""
import json
import os
import pty
from xml.etree import ElementTree

import pytest
from cluster import cluster

from support import HAWSER, run

BRIEF = [HAWSER, "bench", "--time", 1]
SVG = "{http://www.w3.org/2000/svg}"


def test_every_figure_is_in_the_json_and_in_a_plot(tmp_path):
    done = run(*BRIEF, "-n", 3, "--max-size", 64, "--json", "--plots", tmp_path / "plots")
    report = json.loads(done.stdout)
    assert done.stderr == "" and report["ranks"] == 3 and [end["rank"] for end in report["pair"]] == [0, 1]
    assert [(each["name"], each["bytes"]) for each in report["results"]] == [
        *((name, size) for name in ("latency", "bandwidth", "rate") for size in (1, 4, 16, 64)),
        ("barrier", 0),
        *((name, size) for name in ("bcast", "allreduce", "allgather", "alltoall") for size in (16, 64))]
    assert all(each["value"] > 0 for each in report["results"])
    for name, count in {"latency": 4, "bandwidth": 4, "rate": 4, "collectives": 8}.items():
        dots = ElementTree.parse(tmp_path / f"plots/{name}.svg").findall(f"{SVG}circle")
        assert len(dots) == count
        assert all(0 < float(dot.get("cx")) < 760 and 0 < float(dot.get("cy")) < 440 for dot in dots)


def test_terminal_gets_a_progress_bar_and_then_a_table():
    ours, theirs = pty.openpty()
    with open(ours, "rb", 0) as screen, open(theirs, "wb") as terminal:
        table = run(*BRIEF, "-n", 2, "--max-size", 4, "latency", stderr=terminal).stdout.splitlines()
        os.write(theirs, b"\n")
        shown = screen.readline().decode()
    assert "  0% latency, 1 B" in shown and "###...............]  50% latency, 4 B" in shown
    assert shown.endswith("\r\x1b[K\r\r\n")
    assert table[0] == f"Between ranks 0 and 1 on {os.uname().nodename}"
    assert [line.split()[:2] for line in table[1:]] == [["Size", "Latency"], ["1", "B"], ["4", "B"]]


def test_pair_spans_hosts_and_sees_the_rails_limit(tmp_path):
    with cluster(hosts=2, rails=1) as net:
        net.rail("rate", "h0", 0, "800mbit")
        net.on("h1", "sh", "-c", "echo '<b>&' >/proc/sys/kernel/hostname")
        report = json.loads(net.run(*BRIEF, "-H", "h0:2,h1", "--max-size", "64K", "--json",
                                    "--plots", tmp_path, "bandwidth").stdout)
    assert report["pair"] == [{"rank": 0, "host": "h0"}, {"rank": 2, "host": "<b>&"}]
    assert 0 < report["results"][-1]["value"] < 110 and report["results"][-1]["unit"] == "MB/s"
    assert "rank 2 on <b>&" in "".join(ElementTree.parse(tmp_path / "bandwidth.svg").getroot().itertext())


@pytest.mark.parametrize("words, status, complaint", [
    (["latncy"], 2, "did you mean 'latency'?"),
    (["-n", 1], 2, "at least 2 ranks"),
    (["--max-size", "1G"], 2, "from 1 to 64M"),
    (["--time", 0], 2, "--time needs a number"),
    (["--plots", "/dev/null"], 2, "cannot write plots"),
    (["-n", 2, "--set", "transports=self"], 1, "the benchmark's job failed"),
])
def test_refusals(words, status, complaint):
    done = run(*BRIEF, *words, status=status)
    assert complaint in done.stderr and done.stdout == ""
