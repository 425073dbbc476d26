"""Host memory: malloc for AddressSanitizer, and mmap for guard pages."""

import ctypes
import mmap
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace

import numpy as np

from copyhunt.model.layout import ALIGNMENT, Bytes, round_up
from copyhunt.runners.child.memory.base import Memory
from copyhunt.runners.machine.cgroup import unused_memory_bytes

_GUARD_BYTES = 1 << 20
_NO_ACCESS = 0
_COMPARED_AT_ONCE = 1 << 24


class HostMemory(Memory):
    max_guarded = 8192

    def __init__(self, harness_code: str | None) -> None:
        self._libc = ctypes.CDLL(None)  # the global scope, where AddressSanitizer comes first
        self._harness_code = harness_code

    @contextmanager
    def allocate(self, size: int) -> Iterator[int]:
        block = ctypes.c_void_p()
        sizes = (ctypes.c_size_t(ALIGNMENT), ctypes.c_size_t(size))
        if self._libc.posix_memalign(ctypes.byref(block), *sizes) or not block.value:
            raise MemoryError(f"cannot allocate {size} bytes")
        try:
            yield block.value
        finally:
            self._libc.free(block)

    @contextmanager
    def map_between_guards(self, size: int) -> Iterator[tuple[int, int]]:
        size = round_up(size, mmap.PAGESIZE)
        with mmap.mmap(-1, size + 2 * _GUARD_BYTES, mmap.MAP_PRIVATE) as mapping:
            start = ctypes.addressof(ctypes.c_char.from_buffer(mapping)) + _GUARD_BYTES
            for guard in (start - _GUARD_BYTES, start + size):
                if self._libc.mprotect(ctypes.c_void_p(guard), _GUARD_BYTES, _NO_ACCESS):
                    raise MemoryError("cannot protect a guard page")
            yield start, start + size

    def write(self, address: int, data: Bytes) -> None:
        ctypes.memmove(address, data.ctypes.data, len(data))

    def read(self, address: int, size: int) -> Bytes:
        return bytes_at(address, size).copy()

    def copy(self, dst: int, src: int, size: int) -> None:
        ctypes.memmove(dst, src, size)

    def first_difference(self, address: int, size: int, period: Bytes) -> int | None:
        expected = np.tile(period, _COMPARED_AT_ONCE // len(period) + 1)
        for start in range(0, size, len(expected)):
            actual = bytes_at(address + start, min(len(expected), size - start))
            if (wrong := actual != expected[: len(actual)]).any():
                return start + int(wrong.argmax())
        return None

    def synchronize(self) -> None:
        """Host code has finished when it returns."""

    def plant(self, detector: str | None, address: int) -> None:
        if self._harness_code:
            ctypes.CDLL(self._harness_code).copyhunt_planted_read(ctypes.c_void_p(address))
        else:
            ctypes.string_at(address, 1)


def bytes_at(address: int, size: int) -> Bytes:
    interface = {"version": 3, "data": (address, False), "shape": (size,), "typestr": "|u1"}
    return np.asarray(SimpleNamespace(__array_interface__=interface))


def available_bytes() -> int:
    """To this job. It does without psutil, which the subject's interpreter may lack."""
    fields = dict(line.split(":") for line in Path("/proc/meminfo").read_text().splitlines())
    return min(int(fields["MemAvailable"].split()[0]) * 1024, unused_memory_bytes())
