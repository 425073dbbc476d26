"""The squared norm of each row, as gradient clipping needs it."""

import ctypes

from minicopy.runtime import address, launch

THREADS = 128


class Rows(ctypes.Structure):
    _fields_ = (
        ("out", ctypes.c_void_p),
        ("x", ctypes.c_void_p),
        ("rows", ctypes.c_int64),
        ("cols", ctypes.c_int64),
    )


def squared_norms(x, out):
    if not (x.flags.c_contiguous and out.flags.c_contiguous):
        raise NotImplementedError("squared_norms takes contiguous arrays")
    rows, cols = x.shape
    if rows:
        matrix = Rows(address(out), address(x), rows, cols)
        launch("squared_norms", -(-rows // THREADS), THREADS, matrix)
