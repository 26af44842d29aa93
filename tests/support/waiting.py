"""Waiting for other threads and processes, with no guess at how long they take."""

import sys
import time

VIEWFINDER = sys.executable, "-m", "viewfinder"


def until(condition, seconds=120):
    """The first true value of `condition()`."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.01)
    return value
