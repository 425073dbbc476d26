"""Packs chunks of many tensors into a table that travels as the kernel's argument."""

import ctypes

from minicopy.checks import type_code
from minicopy.runtime import address, launch

# As in chunks.h.
MAX_PAIRS, MAX_BLOCKS, CHUNK, BLOCK = 64, 320, 65536, 512


class Table(ctypes.Structure):
    _fields_ = (
        ("dst", ctypes.c_void_p * MAX_PAIRS),
        ("src", ctypes.c_void_p * MAX_PAIRS),
        ("count", ctypes.c_int64 * MAX_PAIRS),
        ("chunk_of_block", ctypes.c_int * MAX_BLOCKS),
        ("pair_of_block", ctypes.c_uint8 * MAX_BLOCKS),
        ("dst_type", ctypes.c_int),
        ("src_type", ctypes.c_int),
    )


def copy_fused(kernel, pairs):
    """The first pair's dtypes stand for the whole list."""
    table = Table(dst_type=type_code(pairs[0][0].dtype), src_type=type_code(pairs[0][1].dtype))
    slot = blocks = 0
    for dst, src in pairs:
        for chunk in range(-(-dst.size // CHUNK)):
            if slot == MAX_PAIRS or blocks == MAX_BLOCKS:
                launch(kernel, blocks, BLOCK, table)
                slot = blocks = 0
            table.dst[slot], table.src[slot] = address(dst), address(src)
            table.count[slot] = dst.size
            table.pair_of_block[blocks], table.chunk_of_block[blocks] = slot, chunk
            blocks += 1
        slot += 1
    launch(kernel, blocks, BLOCK, table)
