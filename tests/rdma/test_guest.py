"""The rig itself: what the other tests here take for granted."""
import pytest

from support import BUILD


def test_streams_status_and_variables_come_through(guest):
    done = guest.run("sh", "-c", 'echo "$WORDS"; ibv_devices >&2; exit 3', env={"WORDS": "a 'b"}, status=3)
    assert done.stdout == "a 'b\n"
    assert "rxe0" in done.stderr and "rxe3" in done.stderr


def test_hosts_have_their_own_names_devices_and_limits(guest):
    report = 'echo $(uname -n) $HAWSER_INTERFACES $(ulimit -l) $(setpriv -d -d | grep -c "^Eff.*ipc_lock")'
    done = guest.mpirun("sh", "-c", report, hosts=3, locked_kib={0: 64, 2: 0})
    assert sorted(done.stdout.splitlines()) == ["h0 rxe0,lo 64 0", "h1 rxe1,lo unlimited 1", "h2 rxe2,lo 0 0"]


@pytest.mark.slow
def test_a_command_that_does_not_end_fails_and_the_guest_goes_on(guest):
    with pytest.raises(AssertionError, match="no end after 1 s"):
        guest.run("sleep", 600, timeout=1)
    assert guest.run("echo", "alive").stdout == "alive\n"


@pytest.mark.slow
def test_tcp_joins_the_hosts(guest):
    done = guest.mpirun(BUILD / "bench/stress", "--max", 65536, "--repeats", 1,
                        env={"HAWSER_TRANSPORTS": "tcp"})
    assert done.stderr == "" and done.counters["bytes_sent_tcp"] > 3 * 64 * 65536
