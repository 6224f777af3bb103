"""The page of mpirun --report, as a real browser draws it."""
import re

import pytest
from browser import HEIGHT, WIDTH, opened
from profiles import AWKWARD, AWKWARD_SHOWN, data_of

from support import ROOT, compiled, mpirun


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    with opened(tmp_path_factory.mktemp("browser")) as one:
        yield one


def check_sound(browser):
    assert browser.problems() == []
    assert not re.search("NaN|undefined|Infinity", browser.value("document.querySelector('main').innerHTML"))
    assert browser.value("document.documentElement.scrollWidth") <= WIDTH


def check_slow_rank_stands_out(browser, rank):
    assert browser.text("h1").startswith(f"Rank {rank} holds the job up")
    assert browser.value("document.querySelector('#ranks text.slow').textContent") == f"rank {rank}"
    (mark,) = browser.boxes("#ranks rect[fill='var(--slow)'][x]")
    assert min(mark["width"], mark["height"]) >= 3 and max(mark["width"], mark["height"]) >= 50
    for box in [mark, *browser.boxes("h1, #ranks text.slow")]:
        assert 0 <= box["top"] and box["bottom"] <= HEIGHT and box["right"] <= WIDTH


@pytest.mark.parametrize("ranks, slow, milliseconds", [(4, 2, 800), (19, 17, 1500),
                                                       pytest.param(300, 201, 8000, marks=pytest.mark.slow)])
def test_a_slow_rank_stands_out_on_the_first_screen(browser, scenes, page, ranks, slow, milliseconds):
    mpirun(ranks, "--report", page, scenes, "slow", "allreduce", slow, milliseconds)
    assert page.stat().st_size < 400_000 and len(data_of(page)["blocks"]) <= 64
    backgrounds = set()
    for scheme in ("light", "dark"):
        browser.open(page, scheme)
        check_sound(browser)
        check_slow_rank_stands_out(browser, slow)
        backgrounds.add(browser.value("getComputedStyle(document.body).backgroundColor"))
    assert len(backgrounds) == 2
    assert f"rank {slow} (" in browser.text("#waits")


def test_findings_and_call_sites_have_their_lines(browser, page, tmp_path):
    cases = compiled(ROOT / "tests/check/cases.c", tmp_path, "-O0", "-g", "-w")
    mpirun(3, "--check", "--report", page, cases, "wrong", "message_type", status=1)
    browser.open(page)
    check_sound(browser)
    assert "MPI_Irecv receives 4 MPI_FLOAT, in message_type at cases.c:" in browser.text("#findings")
    assert " at cases.c:" in browser.text("#sites")


def test_the_heat_map_shows_the_kind_of_traffic_that_is_chosen(browser, scenes, page):
    mpirun(3, "--report", page, scenes, "traffic")
    browser.open(page)
    press = "[...document.querySelectorAll('#traffic button')].find((each) => each.innerText == '%s').click()"
    tips = "[...document.querySelectorAll('#traffic rect[data-tip]')].map((each) => each.dataset.tip)"
    browser.value(press % "One-sided")
    assert "Bytes from rank 2 to rank 0: 300\u00a0B" in browser.value(tips)
    browser.value(press % "Point to point")
    browser.value(press % "Transfers")
    assert browser.value(tips) == [f"Transfers from rank {source} to rank {target}: {count}"
                                   for source, target, count in [(0, 1, 7), (0, 2, 1), (1, 2, 7), (2, 0, 7)]]
    assert "Shared memory" in browser.text("#paths")
    check_sound(browser)


def test_one_rank_that_polls(browser, scenes, page):
    mpirun(1, "--report", page, scenes, "polls", 1000000)
    browser.open(page)
    check_sound(browser)
    assert "MPI_Iprobe" in browser.text("main") and "estimated by sampling" in browser.text("#calls")


def test_names_stay_text(browser, scenes, page):
    mpirun(3, "--report", page, scenes, "name", AWKWARD, env={"HAWSER_<q>": "1"})
    # No host can be reached by such a name, so it is put in as mpirun would write it.
    page.write_text(page.read_text().replace('"hosts":["', '"hosts":["\\u003cb id=x>'))
    browser.open(page)
    check_sound(browser)
    assert browser.boxes("#x, q") == []
    assert browser.text("#command").endswith(AWKWARD_SHOWN)
    assert AWKWARD_SHOWN in browser.text("#waits")
    assert "HAWSER_<q>" in browser.text("#paths") and "Hosts: <b id=x>" in browser.text("#about")


def test_a_job_that_was_cut_short_says_what_is_missing(browser, scenes, page):
    mpirun(3, "--report", page, scenes, "wrong", "abort", status=7)
    browser.open(page)
    check_sound(browser)
    missing = browser.text("#missing")
    assert "status 7: rank 1 called MPI_Abort" in missing
    assert "Ranks 0\u20132 did not finish MPI" in missing and "ranks 0, 2 in MPI_Recv" in missing
    assert browser.boxes("#missing")[0]["bottom"] <= HEIGHT


def test_a_job_that_never_started(browser, page):
    mpirun(2, "--report", page, "/no/such/program", status=127)
    browser.open(page)
    check_sound(browser)
    assert browser.text("h1").startswith("No rank started MPI") and "status 127" in browser.text("#missing")
