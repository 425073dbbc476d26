"""The calls of the CUDA driver that CuPy does not offer."""

import ctypes
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

from ..arrays.streams import load_cupy

_CAPTURE_MODE_RELAXED = 2


@cache
def driver() -> ctypes.CDLL:
    return ctypes.CDLL("libcuda.so.1")


def check(status: int) -> None:
    if status:
        raise load_cupy().cuda.driver.CUDADriverError(status)


@cache
def primary_context(device: int) -> int:
    """The context that PyTorch and CuPy use on that GPU."""
    handle, context = ctypes.c_int(), ctypes.c_void_p()
    check(driver().cuDeviceGet(ctypes.byref(handle), device))
    check(driver().cuDevicePrimaryCtxRetain(ctypes.byref(context), handle))
    return context.value or 0


@contextmanager
def on_device(device: int) -> Iterator[None]:
    """Going back with cudaSetDevice would make a context on GPU 0 for a thread that had none."""
    check(driver().cuCtxPushCurrent_v2(ctypes.c_void_p(primary_context(device))))
    try:
        yield
    finally:
        driver().cuCtxPopCurrent_v2(ctypes.byref(ctypes.c_void_p()))


@contextmanager
def preparing(device: int) -> Iterator[None]:
    """Allows allocating, loading and uploading while a graph is being captured."""
    mode = ctypes.c_int(_CAPTURE_MODE_RELAXED)
    with on_device(device):
        driver().cuThreadExchangeStreamCaptureMode(ctypes.byref(mode))
        try:
            yield
        finally:
            driver().cuThreadExchangeStreamCaptureMode(ctypes.byref(mode))
