"""Builds the table of tiles that a launch works through. csrc/table.cuh describes the fields."""

from collections.abc import Iterator, Sequence
from math import prod
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .geometry import Axis, Geometry, Route, geometry_of
from .pairs import Pair
from .variant import Body, Variant, body_of, choose_variant

# The kernel's division by multiplication is exact below this index.
MAX_STRIDED_ELEMENTS = 1 << 31

_TILE = np.dtype(
    [
        ("dst", "i8"),
        ("src", "i8"),
        ("count", "u4"),
        ("position", "u4"),
        ("first_axis", "u4"),
        ("body", "u1"),
        ("src_type", "u1"),
        ("dst_type", "u1"),
        ("flags", "u1"),
    ]
)
_AXIS = np.dtype(
    [
        ("dst_stride", "i8"),
        ("src_stride", "i8"),
        ("size", "u4"),
        ("multiplier", "u4"),
        ("shift", "u4"),
        ("is_last", "u4"),
    ]
)

AxisRecord = tuple[int, int, int, int, int, int]


class Table(NamedTuple):
    variant: Variant
    blocks: int
    data: NDArray[np.uint8]  # the tiles, then the axes

    @property
    def axes_offset(self) -> int:
        return self.blocks * _TILE.itemsize


def build_table(copies: Sequence[Pair]) -> Table:
    # Pairs of one geometry and body have the same tiles, apart from their base addresses.
    kinds: dict[tuple[Geometry, Body], int] = {}
    kind_of, work = [], []
    for copy in copies:
        geometry = geometry_of(copy)
        body = body_of(copy, geometry)
        kind_of.append(kinds.setdefault((geometry, body), len(kinds)))
        work.append((body, geometry.elements))
    variant = choose_variant(work)

    axes: list[AxisRecord] = []
    patterns = [_pattern(geometry, body, variant, axes) for geometry, body in kinds]
    lengths = np.array([len(pattern) for pattern in patterns])
    counts, pattern_starts = lengths[kind_of], (np.cumsum(lengths) - lengths)[kind_of]
    blocks = int(counts.sum())
    picks = np.arange(blocks) + np.repeat(pattern_starts - (np.cumsum(counts) - counts), counts)
    # As plain bytes, since NumPy moves structured records a field at a time.
    records = np.concatenate([pattern.view(f"V{_TILE.itemsize}") for pattern in patterns])
    tiles = records[picks].view(_TILE)
    tiles["dst"] += np.repeat([copy.dst.address for copy in copies], counts)
    tiles["src"] += np.repeat([copy.src.address for copy in copies], counts)
    data = np.concatenate([tiles.view(np.uint8), np.array(axes, _AXIS).view(np.uint8)])
    return Table(variant, blocks, data)


def _pattern(
    geometry: Geometry, body: Body, variant: Variant, axes: list[AxisRecord]
) -> NDArray[Any]:
    """The tiles of one pair at address 0. Appends the axes that they refer to."""
    if geometry.route == Route.DENSE:
        tiles, starts = _cut(geometry.elements, geometry.tile[0])
        tiles["dst"], tiles["src"] = starts * body.dst.size, starts * body.src.size
    elif geometry.route == Route.STRIDED:
        tiles = np.concatenate(list(_strided_tiles(geometry.axes, geometry.tile[0], axes)))
    else:
        tiles = _transposed_tiles(geometry, axes)
    tiles["dst"] += geometry.dst_start
    tiles["src"] += geometry.src_start
    tiles["body"], tiles["flags"] = variant.number_of(body), body.flags
    tiles["src_type"], tiles["dst_type"] = body.src.code, body.dst.code
    return tiles


def _cut(elements: int, tile: int) -> tuple[NDArray[Any], NDArray[np.int64]]:
    starts = np.arange(0, elements, tile, dtype=np.int64)
    tiles = np.zeros(len(starts), _TILE)
    tiles["count"] = np.minimum(tile, elements - starts)
    return tiles, starts


def _strided_tiles(
    shape: tuple[Axis, ...], tile: int, axes: list[AxisRecord]
) -> Iterator[NDArray[Any]]:
    elements = prod(axis.size for axis in shape)
    if elements >= MAX_STRIDED_ELEMENTS:
        *inner, outer = (axis for axis in shape if axis.size > 1)
        half = outer.size // 2
        for start, size in ((0, half), (half, outer.size - half)):
            for tiles in _strided_tiles((*inner, outer._replace(size=size)), tile, axes):
                tiles["dst"] += start * outer.dst_stride
                tiles["src"] += start * outer.src_stride
                yield tiles
        return
    tiles, starts = _cut(elements, tile)
    tiles["position"], tiles["first_axis"] = starts, len(axes)
    for number, (size, dst_stride, src_stride) in enumerate(shape, start=1):
        shift = (size - 1).bit_length()
        multiplier = (((1 << shift) - size) << 32) // size + 1
        axes.append((dst_stride, src_stride, size, multiplier, shift, number == len(shape)))
    yield tiles


def _transposed_tiles(geometry: Geometry, axes: list[AxisRecord]) -> NDArray[Any]:
    down, across, *outer = geometry.axes
    rows, columns = geometry.tile
    # Slowest first: neighbouring blocks then write neighbouring memory.
    order = [*((axis, 1) for axis in reversed(outer)), (across, columns), (down, rows)]
    starts = np.ix_(*(np.arange(0, axis.size, step) for axis, step in order))
    tiles = np.zeros([start.size for start in starts], _TILE)
    for (axis, _), start in zip(order, starts, strict=True):
        tiles["dst"] += start * axis.dst_stride
        tiles["src"] += start * axis.src_stride
    tiles["count"] = np.minimum(rows, down.size - starts[-1])
    tiles["position"] = np.minimum(columns, across.size - starts[-2])
    tiles["first_axis"] = len(axes)
    axes += [(axis.dst_stride, axis.src_stride, 0, 0, 0, 0) for axis in (down, across)]
    return tiles.ravel()
