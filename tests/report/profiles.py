"""What the tests of --report and --trace share."""
import json
import os
import re
from decimal import Decimal
from pathlib import Path

from support import MPICC, compiled

# As a user might give it, and as both files show it.
AWKWARD = os.fsdecode(b'</script><img id=x src=x><!--"\'\\ \xff\xc3 \xc3\xa9 {{data}}')
AWKWARD_SHOWN = '</script><img id=x src=x><!--"\'\\ \\xff\\xc3 \u00e9 {{data}}'


def build_scenes(folder, compiler=MPICC):
    return compiled(Path(__file__).with_name("scenes.c"), folder, "-pthread", compiler=compiler)


def data_of(page):
    (text,) = re.findall(r'<script id="data" type="application/json">([^<]*)</script>', page.read_text())
    data = json.loads(text)
    assert (data["format"], data["version"]) == ("hawser-report", 1)
    return data


def calls_of(data):
    return {call["name"]: call for call in data["calls"]}


class Trace:
    """Checks what Perfetto needs: every track is named, and its slices nest or follow one another."""

    def __init__(self, path):
        document = json.loads(path.read_text(), parse_float=Decimal)
        self.about = document["otherData"]
        assert (self.about["format"], self.about["version"]) == ("hawser-trace", 1)
        events = document["traceEvents"]
        self.processes = {each["pid"]: each["args"]["name"] for each in events
                          if each["name"] == "process_name"}
        self.threads = [(each["pid"], each["tid"]) for each in events if each["name"] == "thread_name"]
        assert len({thread for _, thread in self.threads}) == len(self.threads)
        self.instants = [each for each in events if each["ph"] == "i"]
        self.slices = sorted((each for each in events if each["ph"] == "X"), key=lambda each: each["ts"])
        open_ends = {thread: [] for thread in self.threads}
        for each in self.slices:
            ends = open_ends[each["pid"], each["tid"]]
            while ends and ends[-1] <= each["ts"]:
                ends.pop()
            assert each["dur"] >= 0 and (not ends or end_of(each) <= ends[-1]), each
            ends.append(end_of(each))

    def calls(self, process, name):
        return [each for each in self.slices if each["pid"] == process + 1 and each["name"] == name]


def end_of(event):
    return event["ts"] + event["dur"]
