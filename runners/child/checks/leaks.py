"""Shows whether memory grows with each call of a subject, and does not stop.

Growth in a short screening is only a suspicion, since a cache also grows until it is full. Memory
that gives back over half of what it took is such a cache too. A suspect whose calls take too long
to tell is not checked. A leak from cudaMalloc shows in the heap, where the driver keeps its
records. The GPU's used memory is watched too, so that a large leak is found before it runs out.
Other processes move that measure, so it counts only if it stands still in pauses between calls.
"""

import ctypes
import gc
import math
import time
from collections import Counter
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial

from copyhunt.model.case import Case
from copyhunt.model.layout import Layout
from copyhunt.model.report import Fault
from copyhunt.runners.child.arrays import NumpyArrays
from copyhunt.runners.child.memory.base import Memory
from copyhunt.runners.child.memory.meters import HOST_METERS, device_bytes, least_leak, own_meters
from copyhunt.runners.child.protocol import LEAK_SECONDS, Reply, Setup
from copyhunt.runners.child.subject import Subject
from copyhunt.runners.child.timer import Work
from copyhunt.wording import byte_size

Growth = dict[str, float]  # bytes a call, by meter

_SCREEN_WINDOWS, _SCREEN_CALLS = 3, 6
# A cache looks like a leak until it is full, so a suspect is called until one of these is reached.
_MOST_CALLS, _MOST_BYTES, _LONGEST_WINDOW = 20_000, 1 << 30, 400
_ENOUGH_CALLS, _ENOUGH_SECONDS = 2000, 3  # both, for a subject that is slow
_PLANTED_BYTES = 256
_DEVICE_STEP_BYTES, _DEVICE_TRIALS = 2 << 20, 7
_LEAST_DEVICE_BYTES_A_CALL = 16


class _TooSlowError(Exception):
    pass


class LeakCheck:
    def __init__(self, setup: Setup, memory: Memory, arrays: NumpyArrays) -> None:
        self._memory, self._arrays, self._on_gpu = memory, arrays, setup.on_gpu
        self._most_bytes = min(_MOST_BYTES, setup.memory_bytes // 4)
        self._confirmed: set[str] = set()  # meters in which any cache has had its time to fill
        self._is_on_device = False  # which only many calls can show
        gc.collect()
        gc.freeze()  # or each collection would walk all of PyTorch

    def check(self, subject: Subject, case: Case, layout: Layout) -> Reply:
        with self._memory.room_for_image(layout.total) as base:
            self._memory.write(base, subject.operator.initial_image(case, layout))
            # New arrays for each call, as in real use: keeping hold of them is a leak too.
            new_arguments = partial(self._arrays.arguments, layout, layout.addresses(base))
            works: list[Work] = [lambda: subject.direct(case, new_arguments())()]
            if subject.can_prepare:
                works.append(subject.prepared(case, new_arguments()))
            for work in works:
                with subject.running():
                    try:
                        if fault := self._leak_of(work, new_arguments):
                            return Reply(faults=(fault,))
                    except _TooSlowError as error:
                        return Reply("unavailable", str(error))
        return Reply()

    def plant(self) -> Reply:
        """Through the allocator that the device's arrays come from. Listed if it was caught."""
        with ExitStack() as held:
            if self._on_gpu:
                blocks = [self._memory.allocate(_PLANTED_BYTES) for _ in range(100)]
                growth = self._screen(lambda: held.enter_context(blocks.pop()))
            else:
                growth = self._screen(partial(ctypes.CDLL(None).malloc, _PLANTED_BYTES))
        return Reply(faults=(Fault("leak", "planted"),) if growth else ())

    def _leak_of(self, work: Work, harness_alone: Work) -> Fault | None:
        suspects = self._screen(work)
        if suspects:  # an array library that leaks by itself is not the subject
            ours = self._screen(harness_alone)
            suspects = {name: size for name, size in suspects.items() if name not in ours}
        if not suspects:
            return None
        if known := {name: size for name, size in suspects.items() if name in self._confirmed}:
            return self._fault(known)
        return self._confirm(work, suspects)

    def _screen(self, work: Work) -> Growth:
        """The meters that grew in most of a few short windows."""
        self._changes(work, 2)
        windows = [_rising(self._changes(work, _SCREEN_CALLS)) for _ in range(_SCREEN_WINDOWS)]
        names = dict.fromkeys(name for window in windows for name in window)
        sizes = {name: [window[name] for window in windows if name in window] for name in names}
        return {name: min(each) for name, each in sizes.items() if 2 * len(each) > len(windows)}

    def _confirm(self, work: Work, suspects: Growth) -> Fault | None:
        """A meter is cleared once it has stood still for two windows in a row.

        So is one that has given back most of what it took, as when a full cache is emptied.
        """
        start, on_device = time.monotonic(), self._device_bytes()
        calls, grown, size, previous = 0, 0.0, _SCREEN_CALLS, suspects
        taken, given_back = Counter[str](), Counter[str]()
        while True:
            changes = self._changes(work, size)
            for name, change in changes.items():
                total = taken if change > 0 else given_back
                total[name] += round(abs(change) * size)
            growth = {n: s for n, s in _rising(changes).items() if n in suspects}
            suspects = {n: s for n, s in suspects.items() if n in growth or n in previous}
            calls, grown = calls + size, grown + size * max(growth.values(), default=0)
            device_growth = self._device_bytes() - on_device
            seconds = time.monotonic() - start
            if not suspects:
                return None
            if device_growth > self._most_bytes and not self._takes(work, device_growth / calls):
                on_device, device_growth = self._device_bytes(), 0  # another process took it
            is_long = calls >= _MOST_CALLS or (calls >= _ENOUGH_CALLS and seconds > _ENOUGH_SECONDS)
            if is_long or max(grown, device_growth) > self._most_bytes:
                lasting = {
                    name: each
                    for name, each in growth.items()
                    if name in previous and 2 * given_back[name] < taken[name]
                }
                self._confirmed.update(lasting)
                self._is_on_device = device_growth >= calls * _LEAST_DEVICE_BYTES_A_CALL
                return self._fault(lasting) if lasting else None
            if seconds > LEAK_SECONDS:
                raise _TooSlowError(
                    f"memory still grew after {calls} calls, too few to tell a leak from a cache"
                )
            # Windows grow with the calls so far, which keeps the last one within the limits too.
            previous, size = growth, min(_LONGEST_WINDOW, max(size, calls // 4))

    def _takes(self, work: Work, bytes_a_call: float) -> bool:
        """Whether the device's memory grows while the work is done, and not in equal pauses."""
        calls, answers = math.ceil(4 * _DEVICE_STEP_BYTES / bytes_a_call), []
        for _ in range(_DEVICE_TRIALS):
            start, before = time.monotonic(), self._device_bytes()
            for _ in range(calls):
                work()
            self._memory.synchronize()
            after = self._device_bytes()
            time.sleep(time.monotonic() - start)
            answers.append(after - before >= _DEVICE_STEP_BYTES and self._device_bytes() == after)
        return 2 * sum(answers) > len(answers)

    def _changes(self, work: Work, calls: int) -> Growth:
        meters = own_meters(self._on_gpu)
        before = self._read(meters)
        for _ in range(calls):
            work()
        after = self._read(meters)
        return {name: (after[name] - before[name]) / calls for name in meters}

    def _read(self, meters: dict[str, Callable[[], int]]) -> dict[str, int]:
        self._memory.synchronize()
        gc.collect()
        return {name: meter() for name, meter in meters.items()}

    def _device_bytes(self) -> int:
        return device_bytes() if self._on_gpu else 0

    def _fault(self, growth: Growth) -> Fault:
        name = next(name for name in own_meters(self._on_gpu) if name in growth)
        if name in HOST_METERS and self._is_on_device:
            return Fault("leak", "device memory grows with each call")
        return Fault("leak", f"{name} grows by about {byte_size(growth[name])} with each call")


def _rising(changes: Growth) -> Growth:
    return {name: size for name, size in changes.items() if size >= least_leak(name)}
