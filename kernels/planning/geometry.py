"""Reduces a pair to the fewest axes, and picks its route through the kernel.

A dense pair is one run of memory on both sides, and moves as 16-byte vectors. A transposed one has
different fastest axes, and passes through shared memory in tiles, or as whole planes if those are
small. In a strided one each element's address is computed from its index.
"""

from dataclasses import dataclass
from enum import IntEnum
from functools import lru_cache
from math import prod
from typing import NamedTuple

from ..arrays.view import View
from .pairs import Pair

# These are fixed by csrc/.
THREADS = 256
VECTORS_PER_THREAD = 3
STAGING_BYTES = 20 * 1024
_PLANE_VECTORS_PER_THREAD = 5
_STRIDED_TILE = 9 * THREADS


class Route(IntEnum):
    DENSE = 0
    STRIDED = 1
    TRANSPOSED = 2
    TRANSPOSED_PLANES = 3


class Axis(NamedTuple):
    size: int
    dst_stride: int
    src_stride: int


@dataclass(frozen=True, eq=False)
class Geometry:
    route: Route
    reason: str
    axes: tuple[Axis, ...]  # the destination's fastest first; if transposed, the source's second
    tile: tuple[int, ...]  # elements in a tile: one number or, if transposed, one for each axis
    dst_start: int  # from the view's address to the element where the axes start
    src_start: int
    bytewise: bool
    elements: int


def geometry_of(pair: Pair) -> Geometry:
    dst, src = pair
    misplaced = bool(dst.address % dst.dtype.size or src.address % src.dtype.size)
    return _geometry(
        dst.shape, dst.strides, _broadcast(src, dst), dst.dtype.size, src.dtype.size, misplaced
    )


def _broadcast(src: View, dst: View) -> tuple[int, ...]:
    if src.shape == dst.shape:
        return src.strides
    own = (0 if size == 1 else stride for size, stride in zip(src.shape, src.strides, strict=True))
    return (0,) * (len(dst.shape) - len(src.shape)) + tuple(own)


@lru_cache(maxsize=4096)
def _geometry(
    shape: tuple[int, ...],
    dst_strides: tuple[int, ...],
    src_strides: tuple[int, ...],
    dst_size: int,
    src_size: int,
    misplaced: bool,
) -> Geometry:
    axes = [axis for axis in map(Axis, shape, dst_strides, src_strides) if axis.size > 1]
    # Order within a pair is free, so axes that run backwards in the destination are turned round.
    backwards = [axis for axis in axes if axis.dst_stride < 0]
    dst_start = sum((axis.size - 1) * axis.dst_stride for axis in backwards)
    src_start = sum((axis.size - 1) * axis.src_stride for axis in backwards)
    axes = [Axis(n, -d, -s) if d < 0 else Axis(n, d, s) for n, d, s in axes]
    axes = _coalesce(axes) or [Axis(1, dst_size, src_size)]
    bytewise = misplaced or any(d % dst_size or s % src_size for _, d, s in axes)

    def routed(route: Route, reason: str, *tile: int) -> Geometry:
        elements = prod(shape)
        return Geometry(route, reason, tuple(axes), tile, dst_start, src_start, bytewise, elements)

    if bytewise:
        return routed(Route.STRIDED, "elements are not aligned to their size", _STRIDED_TILE)
    if axes == [Axis(prod(shape), dst_size, src_size)]:
        tile = THREADS * VECTORS_PER_THREAD * 16 // max(dst_size, src_size)
        return routed(Route.DENSE, "both are one run of memory in the same order", tile)
    if axes[0].src_stride == 0:
        return routed(Route.STRIDED, "the source is broadcast", _STRIDED_TILE)

    across = min((axis for axis in axes if axis.src_stride), key=lambda axis: abs(axis.src_stride))
    if across is axes[0]:
        reason = "an array has gaps, runs backwards, repeats or orders its outer axes differently"
        return routed(Route.STRIDED, reason, _STRIDED_TILE)
    if planes := _planes_in_a_tile(axes, dst_size, src_size):
        plane = axes[0].size * across.size
        axes[2:] = axes[2:] or [Axis(1, plane * dst_size, plane * src_size)]
        reason = "small matrices lie one after another, so whole ones pass through shared memory"
        return routed(Route.TRANSPOSED_PLANES, reason, 1, 1, planes)
    rows, columns = _transposed_tile(axes[0].size, across.size, dst_size)
    if rows * columns < THREADS:
        return routed(Route.STRIDED, "the transposed axes are too short for a tile", _STRIDED_TILE)
    axes.remove(across)
    axes.insert(1, across)
    reason = "the fastest axes differ, so tiles pass through shared memory"
    return routed(Route.TRANSPOSED, reason, rows, columns, *[1] * (len(axes) - 2))


def _coalesce(axes: list[Axis]) -> list[Axis]:
    merged: list[Axis] = []
    for axis in sorted(axes, key=lambda axis: axis.dst_stride):
        if merged:
            size, dst_stride, src_stride = merged[-1]
            if (axis.dst_stride, axis.src_stride) == (size * dst_stride, size * src_stride):
                merged[-1] = Axis(size * axis.size, dst_stride, src_stride)
                continue
        merged.append(axis)
    return merged


def _planes_in_a_tile(axes: list[Axis], dst_size: int, src_size: int) -> int:
    """0 unless both arrays are one run of small matrices, with an odd number of columns."""
    rows, columns = axes[0].size, axes[1].size
    packed = [
        (dst_size, columns * src_size),
        (rows * dst_size, src_size),
        (rows * columns * dst_size, rows * columns * src_size),
    ]
    strides = [(axis.dst_stride, axis.src_stride) for axis in axes]
    if columns % 2 == 0 or strides not in (packed[:2], packed):
        return 0
    return THREADS * _PLANE_VECTORS_PER_THREAD * 16 // max(dst_size, src_size) // (rows * columns)


def _transposed_tile(height: int, width: int, dst_size: int) -> tuple[int, int]:
    """As square as the axes allow; what a short axis leaves of shared memory goes to the other."""
    slots = STAGING_BYTES // max(4, dst_size)
    columns = min(width, 64 if dst_size <= 4 else 32)
    rows = min(height, THREADS, _power_of_two_below(slots // (columns | 1)))
    return rows, min(width, THREADS, max(columns, _power_of_two_below(slots // rows - 1)))


def _power_of_two_below(limit: int) -> int:
    return 1 << (limit.bit_length() - 1)
