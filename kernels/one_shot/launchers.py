"""Gives the native code a compiled kernel for a list's work."""

import ctypes
import struct
from typing import Any

from ..arrays.dtypes import DTYPES, drops_imaginary_part
from ..arrays.view import HOST
from ..backends import cuda_backend, host_backend
from ..backends.cuda_driver import driver
from ..planning.geometry import Route
from ..planning.variant import Body, choose_variant

# The question and the answer, as launcher.h writes and reads them.
_TARGET, _WORK, _HEAD = struct.Struct("hh"), struct.Struct("5B"), struct.Struct("5PQ")
_DRIVER_FUNCTIONS = ("cuCtxPushCurrent_v2", "cuCtxPopCurrent_v2", "cuLaunchKernel")
_DTYPE_OF_CODE = {dtype.code: dtype for dtype in DTYPES.values()}


def launcher_for(question: bytes) -> bytes:
    device, arch = _TARGET.unpack_from(question)
    totals = {
        Body(Route(route), _DTYPE_OF_CODE[src], _DTYPE_OF_CODE[dst], flags): 2**log2_elements
        for route, src, dst, flags, log2_elements in _WORK.iter_unpack(question[_TARGET.size :])
    }
    variant = choose_variant(totals.items())
    if device == HOST:
        pointers = [_address(host_backend.load_kernels(variant).foreach_copy_once), 0, 0, 0, 0]
    else:
        pointers = [*cuda_backend.load_kernel(variant, device, arch, table_in_arguments=True)]
        pointers += [_address(getattr(driver(), name)) for name in _DRIVER_FUNCTIONS]
    drops = any(drops_imaginary_part(body.src, body.dst) for body in totals)
    return _HEAD.pack(*pointers, drops) + bytes(map(variant.number_of, totals))


def _address(function: Any) -> int:
    return ctypes.cast(function, ctypes.c_void_p).value or 0
