"""mpirun as typed at an interactive shell."""
import os
import re

import pytest
from launching import built, read_until, state_of, wait_for
from support import BUILD, started

PROMPT = "ready> "
WAIT = "sh -c 'echo pid=$$.; exec sleep 600'"


class Terminal:
    def __init__(self, descriptor):
        self.descriptor = descriptor

    def type(self, keys):
        os.write(self.descriptor, keys.encode())

    def expect(self, text, count=1):
        return read_until(self.descriptor, text, count)

    def run(self, command):
        self.type(command + "\n")
        return self.expect(PROMPT)

    def pids(self, count):
        return re.findall(r"pid=(\d+)", self.expect(".\r\n", count))


@pytest.fixture
def terminal(tmp_path):
    ours, theirs = os.openpty()
    # A run in the background of a script inherits signals that are ignored.
    shell = ["env", "--default-signal", "setsid", "--ctty", "bash", "--norc", "--noediting", "-i"]
    with started(*shell, stdin=theirs, stdout=theirs, stderr=theirs, start_new_session=False, cwd=tmp_path,
                 env={"PS1": PROMPT, "HISTFILE": "", "PATH": f"{BUILD}/bin:{os.environ['PATH']}"}):
        terminal = Terminal(ours)
        terminal.expect(PROMPT)
        yield terminal
        terminal.type("exit\n")
    os.close(ours)
    os.close(theirs)


def test_lines_and_prompts_show_without_a_flush(terminal, tmp_path):
    built(tmp_path / "ask", r"""#include <stdio.h>
        int main(void) {
            int n;
            printf("first\nnumber? ");
            if (scanf("%d", &n) == 1) printf("twice is %d\n", 2 * n);
        }""")
    terminal.type("mpirun ./ask\n")
    terminal.expect("first\r\nnumber? ")
    assert terminal.run("21") == f"21\r\ntwice is 42\r\n{PROMPT}"


def test_ranks_see_a_terminal_only_where_mpirun_does(terminal):
    probe = "mpirun sh -c 'for n in 0 1 2; do test -t $n; printf $?; done'"
    assert "000" in terminal.run(probe)
    assert "010" in terminal.run(probe + " | cat")
    assert "101" in terminal.run(probe + " </dev/null 2>/dev/null")


def test_control_d_ends_input(terminal):
    terminal.type("mpirun -n 2 sh -c 'echo up$((1+1)); echo got $(wc -c)'\n")
    terminal.expect("up2", 2)
    terminal.type("one\ntwo\4\4")
    assert "got 7" in terminal.expect(PROMPT)


def test_control_c_ends_the_job_and_the_loop_around_it(terminal):
    terminal.type(f"for i in 1 2; do mpirun -n 3 {WAIT}; done\n")
    terminal.pids(3)
    terminal.type("\3")
    assert terminal.expect(PROMPT).count("hawser: the job was ended by SIGINT") == 1
    assert "status 130" in terminal.run("echo status $?")


def test_second_control_c_does_not_wait_for_the_grace(terminal):
    terminal.type("mpirun --grace 600 sh -c "
                  "'trap \"echo caught.\" INT; echo pid=$$.; while :; do sleep 0.1; done'\n")
    terminal.pids(1)
    terminal.type("\3")
    terminal.expect("caught.")
    terminal.type("\3")
    assert "ended by SIGINT" in terminal.expect(PROMPT)


def test_control_z_stops_the_ranks_and_fg_resumes_them(terminal):
    terminal.type(f"mpirun sh -c 'echo pid=$$.; exec sed s/in/out/' : -n 2 {WAIT}\n")
    ranks = terminal.pids(3)
    terminal.type("\x1a")
    assert "Stopped" in terminal.expect(PROMPT)
    wait_for(lambda: all(state_of(pid) == "T" for pid in ranks))
    terminal.type("fg\n")
    wait_for(lambda: all(state_of(pid) != "T" for pid in ranks))
    terminal.type("input\n")
    terminal.expect("output")
    terminal.type("\3")
    terminal.expect(PROMPT)


def test_background_job_leaves_input_to_the_shell_until_fg(terminal):
    terminal.type("mpirun sh -c 'echo pid=$$.; read word; echo got $word' &\n")
    terminal.pids(1)
    terminal.type("sleep 0.3\njobs; echo listed$((1+1))\n")
    assert "Running" in terminal.expect(f"listed2\r\n{PROMPT}")
    terminal.type("fg\nthis\n")
    terminal.expect("got this")
    terminal.expect(PROMPT)
