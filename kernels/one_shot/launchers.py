"""Gives the native code a compiled kernel for a list's work, and the stream to launch it on."""

import ctypes
import struct
from functools import lru_cache
from typing import Any, NamedTuple

from .. import cuda_backend, host_backend
from ..cuda_driver import driver
from ..dtypes import DTYPES, drops_imaginary_part, warn_of_lost_imaginary_parts
from ..geometry import Route
from ..streams import CurrentStream
from ..variant import Body, choose_variant
from ..view import HOST

_WORK = struct.Struct("4BQ")  # Work in read_list.h
_STREAM, _FUNCTIONS = struct.Struct("P"), struct.Struct("5P")  # Launcher::head in launch_list.h
_DRIVER_FUNCTIONS = ("cuCtxPushCurrent_v2", "cuCtxPopCurrent_v2", "cuLaunchKernel")
_DTYPE_OF_CODE = {dtype.code: dtype for dtype in DTYPES.values()}


class _Launcher(NamedTuple):
    record: bytes
    drops_imaginary_parts: bool


def launcher_for(
    current_stream: CurrentStream, device: int, work: bytes, arch: str | None
) -> bytes:
    record, drops_imaginary_parts = _launcher(device, work, arch)
    if drops_imaginary_parts:
        warn_of_lost_imaginary_parts()
    return _STREAM.pack(0 if device == HOST else current_stream(device).handle) + record


@lru_cache(maxsize=1024)
def _launcher(device: int, work: bytes, arch: str | None) -> _Launcher:
    totals = {
        Body(Route(route), _DTYPE_OF_CODE[src], _DTYPE_OF_CODE[dst], flags): elements
        for route, src, dst, flags, elements in _WORK.iter_unpack(work)
    }
    variant = choose_variant(totals.items())
    if device == HOST:
        kernel = host_backend.load_kernels(variant).foreach_copy_once
        functions = _FUNCTIONS.pack(_address(kernel), 0, 0, 0, 0)
    else:
        kernel, context = cuda_backend.load_kernel(variant, device, arch, table_in_arguments=True)
        calls = (_address(getattr(driver(), name)) for name in _DRIVER_FUNCTIONS)
        functions = _FUNCTIONS.pack(kernel.ptr, context, *calls)
    drops = any(drops_imaginary_part(body.src, body.dst) for body in totals)
    return _Launcher(functions + bytes(map(variant.number_of, totals)), drops)


def _address(function: Any) -> int | None:
    return ctypes.cast(function, ctypes.c_void_p).value
