"""Runs the kernel on the CPU, block by block and thread by thread."""

import ctypes
from collections.abc import Callable
from functools import cache

import numpy as np

from ..planning.table import Table
from ..planning.variant import Variant, kernel_files
from .host_compiler import build_library

_ALIGNMENT = 16


class HostBackend:
    """Owns one schedule's memory on the host."""

    def __init__(self) -> None:
        self._blocks: list[object] = []

    def allocate(self, nbytes: int) -> int:
        block = np.empty(nbytes + _ALIGNMENT, np.uint8)
        self._blocks.append(block)
        return block.ctypes.data + -block.ctypes.data % _ALIGNMENT

    def prepare(self, table: Table) -> Callable[[], None]:
        kernel = load_kernels(table.variant).foreach_copy
        copies = self.allocate(table.data.nbytes)
        ctypes.memmove(copies, table.data.ctypes.data, table.data.nbytes)
        axes, blocks = copies + table.axes_offset, table.blocks
        return lambda: kernel(copies, axes, blocks)


@cache
def load_kernels(variant: Variant) -> ctypes.CDLL:
    library = ctypes.CDLL(str(build_library(variant.source(), kernel_files())))
    library.foreach_copy.argtypes = (ctypes.c_void_p, ctypes.c_void_p, ctypes.c_uint64)
    library.foreach_copy.restype = None
    return library
