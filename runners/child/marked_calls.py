"""Calls a subject as timing does, and tells a tracer or a profiler where its calls are."""

import ctypes
import gc
import os
import time
from collections.abc import Sequence

from copyhunt.runners.child.timer import Stopwatch, Work
from copyhunt.runners.machine import cuda_driver as cuda

_WARM_UPS, _FEWEST_CALLS, _MOST_CALLS = 2, 3, 25
_SECONDS = 0.2


def make_marked_calls(watch: Stopwatch, work: Work, restores: Sequence[Work], case: str) -> None:
    tracer = ctypes.CDLL(os.environ["CUDA_INJECTION64_PATH"])

    def call(mark: bytes) -> None:
        for restore in restores:
            restore()
        watch.flush_cache()
        watch.synchronize()
        tracer.copyhunt_mark(mark)
        work()
        tracer.copyhunt_mark(b"")
        watch.synchronize()

    for _ in range(_WARM_UPS):
        call(b"")
    deadline = time.monotonic() + _SECONDS
    gc.disable()
    try:
        for done in range(_MOST_CALLS):
            if done < _FEWEST_CALLS or time.monotonic() < deadline:
                call(case.encode())
    finally:
        gc.enable()
    tracer.copyhunt_flush()


def make_counted_call(watch: Stopwatch, work: Work, restores: Sequence[Work]) -> None:
    for is_counted in (False, True):  # the first may compile
        for restore in restores:
            restore()
        watch.synchronize()
        if is_counted:
            cuda.call("cuProfilerStart")
        work()
    watch.hold(0)
    watch.synchronize()
    cuda.call("cuProfilerStop")
