"""Takes the timing samples of one round."""

import ctypes
import gc
import time
from collections.abc import Callable, Sequence
from functools import partial
from typing import Protocol

from copyhunt.runners.child.memory.gpu import GpuMemory
from copyhunt.runners.machine import cuda_driver as cuda

Work = Callable[[], object]

_L2_CACHE_SIZE, _HOST_MEMORY_MAPPED = 38, 2
_MIN_SAMPLES, _MAX_SAMPLES, _WARM_UPS = 3, 30, 2
MOST_CALLS = _WARM_UPS + 2 * _MAX_SAMPLES
_MAX_STEP = 15
_MAX_HOLD_SECONDS = 1.0


class Stopwatch(Protocol):
    def flush_cache(self) -> None: ...
    def hold(self, limit_seconds: float) -> None: ...
    def start(self) -> None: ...
    def stop(self) -> None: ...
    def release(self) -> None: ...
    def synchronize(self) -> None: ...
    def elapsed(self) -> float: ...


class GpuStopwatch:
    """Works on the default stream, which is CuPy's and PyTorch's current stream in a child."""

    def __init__(self, memory: GpuMemory) -> None:
        self.synchronize = memory.synchronize
        self._hold = memory.kernel("hold")
        self._flush_size = cuda.get("cuDeviceGetAttribute", _L2_CACHE_SIZE, 0)
        self._flush_buffer = cuda.get("cuMemAlloc_v2", self._flush_size)
        self._released = ctypes.c_int.from_address(
            cuda.get("cuMemHostAlloc", 4, _HOST_MEMORY_MAPPED)
        )
        self._start, self._stop = cuda.get("cuEventCreate", 0), cuda.get("cuEventCreate", 0)

    def flush_cache(self) -> None:
        cuda.call("cuMemsetD8Async", self._flush_buffer, 0, self._flush_size, 0)

    def hold(self, limit_seconds: float) -> None:
        self._released.value = 0
        cuda.launch(self._hold, 1, 1, ctypes.addressof(self._released), int(limit_seconds * 1e9))

    def start(self) -> None:
        cuda.call("cuEventRecord", self._start, 0)

    def stop(self) -> None:
        cuda.call("cuEventRecord", self._stop, 0)

    def release(self) -> None:
        self._released.value = 1

    def elapsed(self) -> float:
        milliseconds = ctypes.c_float()
        cuda.call("cuEventElapsedTime", ctypes.byref(milliseconds), self._start, self._stop)
        return milliseconds.value / 1e3


def device_time(watch: Stopwatch, work: Work, hold_seconds: float) -> float:
    """The GPU's time alone: the stream is held until all the work is queued behind it."""
    watch.flush_cache()
    watch.hold(hold_seconds)
    try:
        watch.start()
        work()
        watch.stop()
    finally:
        watch.release()
    watch.synchronize()
    return watch.elapsed()


def call_time(watch: Stopwatch | None, work: Work) -> float:
    """Wall time from the call until the device is idle."""
    if watch:
        watch.flush_cache()
        watch.synchronize()
    start = time.perf_counter()
    work()
    if watch:
        watch.synchronize()
    return time.perf_counter() - start


def take_samples(
    watch: Stopwatch | None,
    work: Work,
    samples: int = _MAX_SAMPLES,
    seconds: float = 0.04,
    restores: Sequence[Work] = (),
    *,
    can_repeat_freely: bool = False,
) -> tuple[tuple[float, ...], tuple[float, ...]]:
    """Call times and device times: `samples` of each, or as many as fit in `seconds`.

    `restores` put back what the work has changed of its own inputs, and are not timed. A core
    takes milliseconds to settle, and its speed wanders. So if the work may be called more than
    MOST_CALLS times, the call times are spread over all of `seconds`.
    """

    def repeat(measure: Callable[[], float], count: int) -> tuple[float, ...]:
        times = []
        for _ in range(count):
            for restore in restores:
                restore()
            times.append(measure())
        return tuple(times)

    time_call = partial(call_time, watch, work)
    *_, warm = repeat(time_call, _WARM_UPS)  # the first may compile
    count = max(_MIN_SAMPLES, min(samples, int(seconds / warm)))
    hold_seconds = min(_MAX_HOLD_SECONDS, 3 * warm + 0.002)
    step = max(1, min(_MAX_STEP, int(seconds / warm / count))) if can_repeat_freely else 1
    gc.disable()
    try:
        calls = repeat(time_call, count * step)[step - 1 :: step]
        devices = repeat(partial(device_time, watch, work, hold_seconds), count) if watch else ()
    finally:
        gc.enable()
    return _to_nanoseconds(calls), _to_nanoseconds(devices)


def _to_nanoseconds(times: tuple[float, ...]) -> tuple[float, ...]:
    """No clock here is finer, and further digits would double a report's size."""
    return tuple(max(round(seconds, 9), 1e-9) for seconds in times)
