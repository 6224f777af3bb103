"""What the tests of diagnosis share."""
import os
import select
import time
from pathlib import Path

SOURCE = Path(__file__).with_name("scenes.c")


def at(mark, source=SOURCE):
    """The source line that has this mark, as Hawser names it."""
    [number] = [number for number, line in enumerate(source.read_text().splitlines(), 1)
                if line.endswith(f" at: {mark}")]
    return f"{source.name}:{number}"


def read_until(stream, wanted, timeout=60):
    text, deadline = "", time.monotonic() + timeout
    while wanted not in text:
        ready = select.select([stream], [], [], max(0, deadline - time.monotonic()))[0]
        more = ready and os.read(stream.fileno(), 1 << 16)
        assert more, f"no {wanted!r} in {text!r}"
        text += more.decode()
    return text


def eventually(look, good, timeout=60):
    deadline = time.monotonic() + timeout
    while not good(seen := look()):
        assert time.monotonic() < deadline, seen
        time.sleep(0.2)
    return seen
