"""GPU memory straight from the driver. A pool would hide over-reads from compute-sanitizer."""

import ctypes
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cached_property

import numpy as np

from copyhunt.model.layout import Bytes, round_up
from copyhunt.runners.child.memory.base import Memory
from copyhunt.runners.child.protocol import PLANTED_PREFIX
from copyhunt.runners.machine import cuda_driver as cuda

# CUmemAllocationProp and CUmemAccessDesc: ordinary memory of device 0, read and written by it.
_PROPERTIES = (ctypes.c_int32 * 8)(1, 0, 1, 0)
_READ_WRITE = (ctypes.c_int32 * 3)(1, 0, 3)
_PLANTED_KERNELS = {"racecheck": "race", "synccheck": "barrier"}
_EXCLUSIVE_WAIT_SECONDS = 10


class GpuMemory(Memory):
    max_guarded = 128

    def __init__(self, harness_code: str) -> None:
        cuda.call("cuInit", 0)
        cuda.call("cuCtxSetCurrent", _primary_context())
        self._module = cuda.get("cuModuleLoad", harness_code.encode())
        self._spare_pages: list[int] = []
        # It also keeps the driver from unmapping its block of small allocations after each case.
        self._sink = cuda.get("cuMemAlloc_v2", 64)

    def kernel(self, name: str) -> int:
        return cuda.get("cuModuleGetFunction", self._module, name.encode())

    @contextmanager
    def allocate(self, size: int) -> Iterator[int]:
        with _as_memory_error():
            address = cuda.get("cuMemAlloc_v2", size)
        try:
            yield address
        finally:
            with suppress(cuda.CudaError):  # the subject may have ruined the context
                cuda.call("cuMemFree_v2", address)

    @contextmanager
    def map_between_guards(self, size: int) -> Iterator[tuple[int, int]]:
        size = round_up(size, self._page)
        is_one_page = size == self._page  # mapping is slow, so these are kept and used again
        start = self._spare_pages.pop() if is_one_page and self._spare_pages else self._map(size)
        try:
            yield start, start + size
        finally:
            if is_one_page:
                self._spare_pages.append(start)
            else:
                with suppress(cuda.CudaError):
                    cuda.call("cuMemUnmap", start, size)
                    cuda.call("cuMemAddressFree", start - self._page, size + 2 * self._page)

    def write(self, address: int, data: Bytes) -> None:
        cuda.call("cuMemcpyHtoD_v2", address, data.ctypes.data, len(data))

    def read(self, address: int, size: int) -> Bytes:
        data = np.empty(size, np.uint8)
        cuda.call("cuMemcpyDtoH_v2", data.ctypes.data, address, size)
        return data

    def copy(self, dst: int, src: int, size: int) -> None:
        cuda.call("cuMemcpyDtoD_v2", dst, src, size)

    def first_difference(self, address: int, size: int, period: Bytes) -> int | None:
        with self.allocate(len(period)) as pattern, self.allocate(8) as result:
            self.write(pattern, period)
            self.write(result, np.array([size], np.uint64).view(np.uint8))
            arguments = (address, size, pattern, len(period), result)
            cuda.launch(self.kernel("first_difference"), 4096, 256, *arguments)
            first = int(self.read(result, 8).view(np.uint64)[0])
        return first if first < size else None

    def synchronize(self) -> None:
        cuda.call("cuCtxSynchronize")

    def plant(self, detector: str | None, address: int) -> None:
        fault = _PLANTED_KERNELS.get(detector or "", "read")
        cuda.launch(self.kernel(f"{PLANTED_PREFIX}_{fault}"), 1, 64, address, self._sink)
        self.synchronize()

    @cached_property
    def _page(self) -> int:
        return cuda.get("cuMemGetAllocationGranularity", _PROPERTIES, 0)

    def _map(self, size: int) -> int:
        with _as_memory_error():
            handle = cuda.get("cuMemCreate", size, _PROPERTIES, 0)
        start = cuda.get("cuMemAddressReserve", size + 2 * self._page, 0, 0, 0) + self._page
        cuda.call("cuMemMap", start, size, 0, handle, 0)
        cuda.call("cuMemRelease", handle)  # the mapping keeps the memory
        cuda.call("cuMemSetAccess", start, size, _READ_WRITE, 1)
        return start


def _primary_context() -> int:
    """An exclusive GPU stays taken for a moment after its last process was killed."""
    deadline = time.monotonic() + _EXCLUSIVE_WAIT_SECONDS
    while True:
        try:
            return cuda.get("cuDevicePrimaryCtxRetain", 0)
        except cuda.CudaError as error:
            if error.code != cuda.DEVICE_UNAVAILABLE or not cuda.is_exclusive(0):
                raise
            if time.monotonic() > deadline:
                raise RuntimeError(
                    "the GPU is in EXCLUSIVE_PROCESS mode and another process has it: "
                    "nvidia-smi lists that process"
                ) from error
        time.sleep(0.1)


@contextmanager
def _as_memory_error() -> Iterator[None]:
    try:
        yield
    except cuda.CudaError as error:
        if error.code == cuda.OUT_OF_MEMORY:
            raise MemoryError("the GPU has too little free memory") from error
        raise
