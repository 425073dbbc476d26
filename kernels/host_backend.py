"""Runs the kernel on the CPU, block by block and thread by thread."""

import ctypes
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from .host_compiler import build_library
from .table import Table
from .variant import Variant, kernel_files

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
        kernel = _load(table.variant)
        tiles = self.allocate(table.data.nbytes)
        ctypes.memmove(tiles, table.data.ctypes.data, table.data.nbytes)
        axes, blocks = tiles + table.axes_offset, table.blocks
        return lambda: kernel(tiles, axes, blocks)


@cache
def _load(variant: Variant) -> Any:
    kernel = ctypes.CDLL(str(build_library(variant.source(), kernel_files()))).foreach_copy
    kernel.argtypes = (ctypes.c_void_p, ctypes.c_void_p, ctypes.c_uint64)
    kernel.restype = None
    return kernel
