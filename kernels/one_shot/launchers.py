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
_TARGET, _WORK, _HEAD = struct.Struct("3h"), struct.Struct("5B"), struct.Struct("5P2I")
_DRIVER_FUNCTIONS = ("cuCtxPushCurrent_v2", "cuCtxPopCurrent_v2", "cuLaunchKernel")
_DTYPE_OF_CODE = {dtype.code: dtype for dtype in DTYPES.values()}

# A launch takes longer with a larger table, and each size costs a compile.
SLOTS_IN_4_KB, SLOTS_IN_32_KB = 127, 1023
TABLE_SLOTS = (15, SLOTS_IN_4_KB, 255, 511, SLOTS_IN_32_KB)


def launcher_for(question: bytes) -> bytes:
    device, arch, wanted_slots = _TARGET.unpack_from(question)
    totals = {
        Body(Route(route), _DTYPE_OF_CODE[src], _DTYPE_OF_CODE[dst], flags): 2**log2_elements
        for route, src, dst, flags, log2_elements in _WORK.iter_unpack(question[_TARGET.size :])
    }
    variant = choose_variant(totals.items())
    slots = _table_slots(wanted_slots, device, arch)
    if device == HOST:
        pointers = [_address(host_backend.load_kernels(variant).foreach_copy_once), 0, 0, 0, 0]
    else:
        pointers = [*cuda_backend.load_kernel(variant, device, arch, argument_slots=slots)]
        pointers += [_address(getattr(driver(), name)) for name in _DRIVER_FUNCTIONS]
    drops = any(drops_imaginary_part(body.src, body.dst) for body in totals)
    return _HEAD.pack(*pointers, slots, drops) + bytes(map(variant.number_of, totals))


def _table_slots(wanted: int, device: int, arch: int) -> int:
    has_room = device == HOST or cuda_backend.takes_large_arguments(device, arch)
    most = SLOTS_IN_32_KB if has_room else SLOTS_IN_4_KB
    return min(slots for slots in TABLE_SLOTS if slots >= min(wanted, most))


def _address(function: Any) -> int:
    return ctypes.cast(function, ctypes.c_void_p).value or 0
