"""Sets the interpreter up for a process that parses large reports in many threads."""

import ctypes
import gc
import sys
from contextlib import suppress

_M_ARENA_MAX = -8


def tune_process() -> None:
    # Or the collector stalls requests by walking every object of our libraries, again and again.
    gc.freeze()
    gc.set_threshold(20_000, 10, 20)
    # Beside a long review, a request waits this long after each call to the database.
    sys.setswitchinterval(0.0005)
    # glibc gives each thread a heap of its own, and each would keep the room for a whole report.
    with suppress(AttributeError):
        ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 1)
