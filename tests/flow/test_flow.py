"""Credits bound a receiver's memory, and only a real cycle of stalled ranks goes over the bound."""
import re
from pathlib import Path

import pytest

from support import BUILD, compiled, mpirun

KIB = 1 << 10
NOTICE = "waiting for each other"


@pytest.fixture(scope="module")
def scenes(tmp_path_factory):
    return compiled(Path(__file__).with_name("scenes.c"), tmp_path_factory.mktemp("flow"))


@pytest.fixture(params=["shm", "tcp"])
def play(request, scenes):
    """Runs a scene, and returns the counters and whatever it printed, with the number of notices."""
    def run(ranks, scene, manner, count, size, pause=0, **settings):
        settings |= {"transports": request.param, "stats": 1}
        done = mpirun(ranks, scenes, scene, manner, count, size, pause, timeout=300,
                      env={f"HAWSER_{name.upper()}": str(value) for name, value in settings.items()})
        figures = re.findall(r"^(\w+) (\d+)$", done.stdout + done.stderr, re.MULTILINE)
        unreceived = (scene, manner) == ("never_received", "kept")
        assert done.stderr.count("were never received") == unreceived, done.stderr
        assert done.stderr.count("hawser:") == done.stderr.count(NOTICE) + unreceived, done.stderr
        return {name: int(value) for name, value in figures} | {"notices": done.stderr.count(NOTICE)}
    return run


def within_budget(figures):
    return figures["budget_overdrafts"] == 0 and figures["notices"] == 0


def over_budget(figures):
    return figures["budget_overdrafts"] > 0 and figures["notices"] == 1


@pytest.mark.parametrize("manner", ["receive", "wildcard", "poll"])
def test_a_flooded_rank_that_waits_for_a_sleeper_stays_small(play, manner):
    figures = play(5, "flood", manner, 8 * KIB, 4 * KIB, 400, eager_budget="2M")
    assert figures["sends_starved"] > 0 and within_budget(figures)
    assert figures["growth"] < 16 * KIB


@pytest.mark.slow
@pytest.mark.parametrize("manner", ["receive", "poll"])
def test_three_floods_of_2_gib_take_under_64_mib(play, manner):
    figures = play(5, "flood", manner, 512 * KIB, 4 * KIB, 20_000)
    print(figures)
    assert figures["growth"] < 64 * KIB and within_budget(figures)


@pytest.mark.parametrize("direct", [0, 1])
def test_reductions_ahead_of_the_root_stay_bounded(play, direct):
    figures = play(2, "reduce_ahead", "-", 100_000, KIB, 300, direct_collectives=direct, eager_budget="2M")
    assert figures["growth"] < 16 * KIB and within_budget(figures)


@pytest.mark.parametrize("size", [8, 200])
def test_the_last_of_many_sends_can_be_received_first(play, size):
    figures = play(2, "reverse", "-", 20_000, size, eager_budget="1M")
    assert figures["sends_starved"] > 15_000 and within_budget(figures)


@pytest.mark.slow
@pytest.mark.parametrize("count", [250_000, 1_000_000])
def test_a_million_sends_are_received_in_reverse(play, count):
    """The time for each message is shown, to compare; quadratic time would pass the timeout.

    These come with their envelopes. Longer ones would each add a round trip.
    """
    figures = play(2, "reverse", "-", count, 8)
    print(count, "messages:", figures["nanoseconds_each"], "ns each")
    assert within_budget(figures)


def test_100_000_sends_head_to_head_finish_with_one_notice(play):
    assert over_budget(play(2, "ring", "send", 100_000, KIB))


@pytest.mark.parametrize("ranks, manner", [(1, "send"), (5, "send"), (3, "wait"), (2, "waitall"),
                                           (2, "waitany"), (2, "bsend")])
def test_a_ring_of_starved_senders_goes_over_budget(play, ranks, manner):
    assert over_budget(play(ranks, "ring", manner, 500, KIB, eager_budget="512K"))


@pytest.mark.parametrize("manner", ["receive", "wildcard", "probe", "barrier", "iallreduce"])
def test_a_cycle_is_found_through_other_waits(play, manner):
    assert over_budget(play(4, "detour", manner, 500, KIB, eager_budget="512K"))


def test_a_cycle_is_found_in_a_wait_that_also_needs_a_polling_rank(play):
    assert over_budget(play(3, "bystander", "poll", 500, KIB, eager_budget="512K"))


def test_leaning_on_buffering_within_the_budget_is_silent(play):
    figures = play(2, "ring", "send", 4000, KIB)
    assert figures["sends_starved"] > 0 and within_budget(figures)


@pytest.mark.parametrize("manner, check", [("freed", within_budget), ("kept", over_budget)])
def test_messages_that_nobody_receives_hold_nobody_up(play, manner, check):
    assert check(play(2, "never_received", manner, 500, KIB, 50, eager_budget="512K"))


@pytest.mark.parametrize("ranks, manner, count, size, most_starved", [
    (2, "pingpong", 1, 8, 0), (2, "pingpong", 1, 32 * KIB, 0), (3, "halo", 2, 8 * KIB, 0),
    (2, "window", 64, 16 * KIB, 2 * 64), (2, "window", 4096, 8, 2 * 4096)])
def test_a_receiver_that_keeps_up_keeps_its_senders_eager(play, ranks, manner, count, size, most_starved):
    """Of 1,000 rounds, at most two rounds' worth wait while the window opens."""
    assert play(ranks, "keep_up", manner, count, size)["sends_rendezvous"] <= most_starved


def test_modest_sends_end_while_their_receiver_is_outside_mpi(play, tmp_path):
    assert play(7, "before_any_receive", tmp_path / "sent", 8, 4 * KIB, 10)["sends_rendezvous"] == 0


def test_idle_peers_give_their_credit_back(play):
    """A sender that found the budget taken would need a loan."""
    figures = play(5, "take_turns", "poll", 64, 4 * KIB, 150, eager_budget="1M")
    assert figures["credit_recalls"] > 0 and within_budget(figures)


def test_credit_that_crossed_a_send_pays_for_it(play):
    """The messages fit in the widest window, but only with the credit that their sender got too late."""
    figures = play(2, "burst", "receive", 100, 4 * KIB, 100, eager_budget="1M")
    assert figures["sends_starved"] > 0 and within_budget(figures)


@pytest.mark.parametrize("budget", ["0", "64K", "1M"])
def test_order_and_data_survive_starvation(play, budget):
    assert play(3, "jumble", "-", 2000, 32 * KIB, eager_budget=budget)["sends_starved"] > 0


@pytest.mark.parametrize("suite", ["mpi_coll", "mpi_comm"])
def test_collectives_need_no_credit(suite):
    mpirun(3, BUILD / "tests" / suite, env={"HAWSER_EAGER_BUDGET": "0"})
