"""How much memory this process holds, in each of the places where a leak can show."""

import ctypes
import mmap
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path

from copyhunt.runners.machine import cuda_driver as cuda

Meter = Callable[[], int]

_SMALLEST_PYTHON_BLOCK = 16
_RESIDENT = "mapped host memory"
_LEAST_BYTES_A_CALL = 16
_MAPPED, _IN_USE = 4, 7  # hblkhd and uordblks among the ten fields of glibc's mallinfo


def own_meters(on_gpu: bool) -> dict[str, Meter]:
    """Those that no other process can move, the most telling first."""
    meters: dict[str, Meter] = {}
    torch, cupy = sys.modules.get("torch"), sys.modules.get("cupy")
    is_started = on_gpu and torch and torch.cuda.is_initialized()
    # A pluggable allocator keeps no count.
    if torch and is_started and torch.cuda.get_allocator_backend() != "pluggable":
        meters["device memory from PyTorch's pool"] = torch.cuda.memory_allocated
    if on_gpu and cupy:
        meters["device memory from CuPy's pool"] = cupy.get_default_memory_pool().used_bytes
    return meters | HOST_METERS


def least_leak(meter: str) -> int:
    """In bytes a call. A leaked mapping takes whole pages.

    Resident memory also creeps up for a long time, as pages that were always there are first used.
    """
    return mmap.PAGESIZE // 2 if meter == _RESIDENT else _LEAST_BYTES_A_CALL


def device_bytes() -> int:
    """Of every process on the GPU, in steps of 2 MiB. It can name a leak, but not prove one."""
    free, total = ctypes.c_size_t(), ctypes.c_size_t()
    cuda.call("cuMemGetInfo_v2", ctypes.byref(free), ctypes.byref(total))
    return total.value - free.value


def _heap_bytes() -> int:
    """The CUDA driver keeps a record of each allocation here, so a leak on the device shows too."""
    fields = _mallinfo()().fields
    python_bytes = sys.getallocatedblocks() * _SMALLEST_PYTHON_BLOCK
    return int(fields[_MAPPED] + fields[_IN_USE] + python_bytes)


def _resident_bytes() -> int:
    return int(Path("/proc/self/statm").read_bytes().split()[1]) * mmap.PAGESIZE


HOST_METERS: dict[str, Meter] = {"host memory": _heap_bytes, _RESIDENT: _resident_bytes}


@cache
def _mallinfo() -> "ctypes._NamedFuncPointer":
    """Before glibc 2.33 the fields have 32 bits."""
    libc = ctypes.CDLL(None)
    is_wide = hasattr(libc, "mallinfo2")

    class Counts(ctypes.Structure):
        _fields_ = (("fields", (ctypes.c_size_t if is_wide else ctypes.c_uint) * 10),)

    function = libc["mallinfo2" if is_wide else "mallinfo"]
    function.restype = Counts
    return function
