"""Shows whether a subject's work is ordered against the caller's current stream.

In the first test the current stream is blocked, and writes the inputs only after the call has
returned, so work that did not wait for it reads stale ones. In the second a kernel fills the GPU
while a copy engine reads the outputs, so kernels that the stream does not wait for have not run.
A fault counts only if it shows several times in a row, between calls that give the right values.

Neither test is a race. Each keeps one party from running until the other has had its turn, and
lets go after a limit, so a subject that waits for the stream or the device is only delayed.
"""

import ctypes
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np

from copyhunt.model.case import Case
from copyhunt.model.layout import Bytes, Layout
from copyhunt.model.report import Fault
from copyhunt.runners.child.arrays import NumpyArrays, Stream
from copyhunt.runners.child.memory.gpu import GpuMemory
from copyhunt.runners.child.memory.host import bytes_at
from copyhunt.runners.child.protocol import PLANTED_PREFIX, Reply
from copyhunt.runners.child.subject import Subject
from copyhunt.runners.child.timer import Work
from copyhunt.runners.machine import cuda_driver as cuda
from copyhunt.runners.operators.canaries import canaries
from copyhunt.runners.operators.conversion import leaves, on_host
from copyhunt.runners.operators.parts import WithReference

STARTS_EARLY = Fault(
    "stream_order",
    "it read its inputs while earlier work on the caller's current stream was still writing them: "
    "launch on that stream, or make your own wait for it",
    "read",
)
ENDS_LATE = Fault(
    "stream_order",
    "later work on the caller's current stream read its outputs before it had written them: "
    "make that stream wait for your own",
    "write",
)

# Streams share a few hardware queues, which can order two of them by chance.
_STREAMS = 3
_SHOWINGS = 3
_GRACE_SECONDS, _SLACK_SECONDS, _START_SECONDS = 0.001, 0.02, 1.0
_PLANTED_BYTES = 4096  # as large as a small case, so that it is copied in the same way
_BLOCK_THREADS = 512  # divides the threads of a multiprocessor on every architecture
_MULTIPROCESSORS, _THREADS_PER_MULTIPROCESSOR, _NON_BLOCKING, _MAPPED = 16, 39, 1, 2


@dataclass(frozen=True)
class _Setting:
    """Some work on `before`, the image of the memory at `base`."""

    base: int
    before: Bytes
    decoy: Bytes  # other inputs
    is_right: Callable[[Bytes, object], bool]  # from the image and what the work returned
    stream: Stream
    work: Work


class StreamCheck:
    def __init__(self, memory: GpuMemory, arrays: NumpyArrays) -> None:
        self._memory, self._arrays = memory, arrays
        self._streams = [arrays.new_stream() for _ in range(_STREAMS)][::-1]
        self._aside = cuda.get("cuStreamCreate", _NON_BLOCKING)
        threads = cuda.get("cuDeviceGetAttribute", _THREADS_PER_MULTIPROCESSOR, 0)
        count = cuda.get("cuDeviceGetAttribute", _MULTIPROCESSORS, 0)
        self._blocks = count * threads // _BLOCK_THREADS
        self._started = bytes_at(cuda.get("cuMemHostAlloc", self._blocks, _MAPPED), self._blocks)
        self._released = ctypes.c_int.from_address(cuda.get("cuMemHostAlloc", 4, _MAPPED))
        self._hold, self._occupy = memory.kernel("hold"), memory.kernel("occupy")
        self._copy_byte = memory.kernel(f"{PLANTED_PREFIX}_copy")
        self._witness = cuda.get("cuStreamCreate", _NON_BLOCKING)
        self._witness_bytes = cuda.get("cuMemHostAlloc", _PLANTED_BYTES, _MAPPED)
        self._pinned = (0, 0)
        self._returned_bytes = 0  # by the latest call in order

    def check(self, subject: Subject, case: Case, layout: Layout) -> Reply:
        operator = subject.operator
        trial, decoy = operator.trial(case, layout), operator.decoy_image(case, layout)

        def is_right(image: Bytes, result: object) -> bool:
            return not trial.judge(
                image, on_host(result) if isinstance(operator, WithReference) else None
            )

        ways = (subject.direct, subject.prepared) if subject.can_prepare else (subject.direct,)
        with self._memory.room_for_image(layout.total) as base:
            for stream in self._streams:
                for way in ways:
                    with stream.as_current():
                        work = way(case, self._arrays.arguments(layout, layout.addresses(base)))
                        setting = _Setting(base, trial.before, decoy, is_right, stream, work)
                        with subject.running():
                            reply = self._try(setting)
                    if reply != Reply():
                        return reply
        return Reply()

    def plant(self) -> Reply:
        """Both faults, in a copy of one byte. Each is listed if it was caught."""
        side, event = cuda.get("cuStreamCreate", _NON_BLOCKING), cuda.get("cuEventCreate", 0)
        before = np.zeros(_PLANTED_BYTES, np.uint8)
        before[0] = 1
        caught = set[Fault]()
        with self._memory.allocate(len(before)) as base:
            for stream in self._streams:

                def copy_aside() -> None:
                    cuda.launch(self._copy_byte, 1, 1, base, base + 1, stream=side)

                def copy_after(handle: int = stream.handle) -> None:
                    cuda.call("cuEventRecord", event, handle)
                    cuda.call("cuStreamWaitEvent", side, event, 0)
                    copy_aside()

                for work in (copy_aside, copy_after):
                    setting = _Setting(
                        base, before, canaries(len(before)), _has_copied, stream, work
                    )
                    caught.update(self._try(setting).faults)
        return Reply(faults=tuple(caught))

    def _try(self, setting: _Setting) -> Reply:
        """A fault must show each time, between calls that are right, or it is one of values."""
        self._run_in_order(setting)  # may compile, or load a kernel, which waits for the device
        tests = {STARTS_EARLY: self._starts_early, ENDS_LATE: self._ends_late}
        for fault, is_shown in tests.items():
            for _ in range(_SHOWINGS):
                seconds, is_right = self._run_in_order(setting)
                if not is_right:
                    return Reply("skipped", "its values are not right in every call")
                if not is_shown(setting, seconds):
                    break
            else:
                return Reply(faults=(fault,))
        return Reply()

    def _is_right_now(self, setting: _Setting, result: object) -> bool:
        return setting.is_right(self._memory.read(setting.base, len(setting.before)), result)

    def _run_in_order(self, setting: _Setting) -> tuple[float, bool]:
        """How long it took, and whether it was right."""
        self._write(setting.base, setting.before)
        start = time.perf_counter()
        result = setting.work()
        self._memory.synchronize()
        seconds = time.perf_counter() - start
        self._returned_bytes = sum(size for _, size in self._spans(result))
        return seconds, self._is_right_now(setting, result)

    def _starts_early(self, setting: _Setting, seconds: float) -> bool:
        """The stream is held, and only then writes the inputs. Work that does not wait is lost."""
        size, handle = len(setting.before), setting.stream.handle
        staged = self._pinned_bytes(size)
        staged[:] = setting.before
        self._write(setting.base, setting.decoy)
        with self._holding(seconds) as arguments:
            cuda.launch(self._hold, 1, 1, *arguments, stream=handle)
            cuda.call("cuMemcpyHtoDAsync_v2", setting.base, staged.ctypes.data, size, handle)
            result = setting.work()
            byte = self._witness_bytes
            cuda.launch(self._copy_byte, 1, 1, byte, byte + 1, stream=self._witness)
            self._wait_for_witness(seconds)
        return not self._is_right_now(setting, result)

    def _ends_late(self, setting: _Setting, seconds: float) -> bool:
        """Every multiprocessor is taken, so no kernel can start. A copy engine can still read."""
        size, handle = len(setting.before), setting.stream.handle
        seen = self._pinned_bytes(size + self._returned_bytes)
        if self._returned_bytes:  # a pool hands out the last results' memory, so they must differ
            self._write(setting.base, setting.decoy)
            setting.work()
            self._memory.synchronize()
        self._write(setting.base, setting.before)
        self._started[:] = 0
        # A timed event is stamped by the engine that its stream used last. Were that the compute
        # engine, an event of the subject's would hold our read back until every kernel can run.
        cuda.call("cuMemcpyDtoHAsync_v2", seen.ctypes.data, setting.base, size, handle)
        self._memory.synchronize()
        with self._holding(seconds) as arguments:
            self._take_every_multiprocessor(arguments)
            result = setting.work()
            spans = [(setting.base, size), *self._spans(result)]
            if sum(length for _, length in spans) != len(seen):
                return False
            position = seen.ctypes.data
            for address, length in spans:
                cuda.call("cuMemcpyDtoHAsync_v2", position, address, length, handle)
                position += length
            part = min(size, _PLANTED_BYTES)
            cuda.call(
                "cuMemcpyDtoHAsync_v2", self._witness_bytes, setting.base, part, self._witness
            )
            self._wait_for_witness(0)
        in_the_end = np.concatenate([self._memory.read(*span) for span in spans])
        return not np.array_equal(seen, in_the_end) and self._is_right_now(setting, result)

    def _take_every_multiprocessor(self, arguments: tuple[int, int]) -> None:
        started = self._started.ctypes.data
        cuda.launch(
            self._occupy, self._blocks, _BLOCK_THREADS, *arguments, started, stream=self._aside
        )
        deadline = time.perf_counter() + _START_SECONDS
        while not self._started.all() and time.perf_counter() < deadline:
            time.sleep(0)

    def _spans(self, result: object) -> list[tuple[int, int]]:
        return list(filter(None, map(self._arrays.span, leaves(result))))

    def _wait_for_witness(self, seconds: float) -> None:
        """Once like work on a free stream is done, the GPU has given this process its turn."""
        cuda.call("cuStreamSynchronize", self._witness)
        time.sleep(seconds + _GRACE_SECONDS)

    @contextmanager
    def _holding(self, seconds: float) -> Iterator[tuple[int, int]]:
        """Yields the flag and the limit for a kernel that spins until the end of the block."""
        self._released.value = 0
        try:
            yield ctypes.addressof(self._released), int((4 * seconds + _SLACK_SECONDS) * 1e9)
        finally:
            self._released.value = 1
        self._memory.synchronize()

    def _write(self, address: int, image: Bytes) -> None:
        self._memory.write(address, image)
        self._memory.synchronize()

    def _pinned_bytes(self, size: int) -> Bytes:
        """Only a copy to or from pinned memory returns before it is done."""
        address, room = self._pinned
        if room < size:
            if address:
                cuda.call("cuMemFreeHost", address)
            self._pinned = (cuda.get("cuMemHostAlloc", 2 * size, 0), 2 * size)
        return bytes_at(self._pinned[0], size)


def _has_copied(image: Bytes, _: object) -> bool:
    return bool(image[1] == 1)
