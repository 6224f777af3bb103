"""Runs each fuzzer under ASan and UBSan. `./dev fuzz` runs them for longer."""
import os
import re
import sys
from pathlib import Path

import pytest

import support
from support import GIB, ROOT, program, run

HERE = Path(__file__).parent
BUILD = ROOT / "build-fuzz"
SECONDS = int(os.environ.get("FUZZ_SECONDS", 3))
pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def fuzzers():
    program("clang++")
    run("cmake", "--preset", "fuzz", f"-DPython3_EXECUTABLE={sys.executable}", cwd=ROOT)
    run("cmake", "--build", BUILD, "--parallel", 2, "--target", "fuzzers", timeout=1800, memory=4 * GIB)
    return BUILD / "tests"


@pytest.mark.parametrize("name", sorted(path.stem for path in HERE.glob("targets/*.cpp")))
def test_fuzzer(fuzzers, name, tmp_path, monkeypatch):
    monkeypatch.setattr(support, "SANITIZED", True)
    corpus = BUILD / "corpus" / name
    corpus.mkdir(parents=True, exist_ok=True)
    said = run(fuzzers / f"fuzz_{name}", corpus, *HERE.glob(f"inputs/{name}"), f"-max_total_time={SECONDS}",
               "-max_len=4096", "-timeout=20", "-use_value_profile=1", f"-artifact_prefix={BUILD}/{name}-",
               timeout=SECONDS + 300, cwd=tmp_path, errors="replace", status=None)
    assert said.returncode == 0, said.stderr[-6000:]
    runs, edges = re.search(r"#(\d+)\s+DONE\s+cov: (\d+)", said.stderr).groups()
    print(f"\n{name}: {int(runs):,} inputs reached {int(edges):,} edges")
