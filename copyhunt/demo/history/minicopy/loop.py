"""One launch for each pair."""

import ctypes

from minicopy.checks import type_code
from minicopy.runtime import address, launch

THREADS = 256


class Pair(ctypes.Structure):
    _fields_ = (
        ("dst", ctypes.c_void_p),
        ("src", ctypes.c_void_p),
        ("count", ctypes.c_int64),
        ("dst_type", ctypes.c_int),
        ("src_type", ctypes.c_int),
    )


def copy_one_by_one(pairs):
    for dst, src in pairs:
        pair = Pair(
            address(dst), address(src), dst.size, type_code(dst.dtype), type_code(src.dtype)
        )
        launch("copy_pair", -(-dst.size // THREADS), THREADS, pair)
