"""Writes the records that a launch works through. csrc/table.cuh describes their fields."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from math import prod
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .geometry import Axis, Geometry, Route, geometry_of
from .pairs import Pair
from .variant import Variant, body_of, choose_variant

# The kernel counts in 32 bits, and its division by multiplication is exact below this index.
MAX_ELEMENTS = 1 << 31

COPY_RECORD = np.dtype(
    [
        ("dst", "i8"),
        ("src", "i8"),
        ("elements", "u4"),
        ("first_block", "u4"),
        ("first_axis", "u4"),
        ("body", "u1"),
        ("src_type", "u1"),
        ("dst_type", "u1"),
        ("flags", "u1"),
    ]
)
AXIS_RECORD = np.dtype(
    [
        ("dst_stride", "i8"),
        ("src_stride", "i8"),
        ("size", "u4"),
        ("steps", "u4"),
        ("multiplier", "u4"),
        ("shift", "u1"),
        ("is_last", "u1"),
        ("tile", "u2"),
    ]
)

AxisRecord = tuple[int, ...]


class Part(NamedTuple):
    """As much of a pair as one record can describe, which is usually all of it."""

    dst_start: int  # bytes from the view's address
    src_start: int
    elements: int
    blocks: int
    axes: tuple[AxisRecord, ...]


class Table(NamedTuple):
    variant: Variant
    blocks: int
    data: NDArray[np.uint8]  # a copy's record for each block, then the axes

    @property
    def axes_offset(self) -> int:
        return self.blocks * COPY_RECORD.itemsize


def build_table(copies: Sequence[Pair]) -> Table:
    geometries = [geometry_of(copy) for copy in copies]
    bodies = list(map(body_of, copies, geometries))
    variant = choose_variant(zip(bodies, (each.elements for each in geometries), strict=True))

    records, repeats, blocks = [], [], 0
    axes: list[AxisRecord] = []
    first_axis_of: dict[tuple[AxisRecord, ...], int] = {}
    for (dst, src), geometry, body in zip(copies, geometries, bodies, strict=True):
        cast = (variant.number_of(body), body.src.code, body.dst.code, body.flags)
        for part in parts_of(geometry):
            if part.axes not in first_axis_of:
                first_axis_of[part.axes] = len(axes)
                axes += part.axes
            starts = (dst.address + part.dst_start, src.address + part.src_start)
            records.append((*starts, part.elements, blocks, first_axis_of[part.axes], *cast))
            repeats.append(part.blocks)
            blocks += part.blocks
    # As plain bytes, since NumPy moves structured records a field at a time.
    for_each_block = np.array(records, COPY_RECORD).view(f"V{COPY_RECORD.itemsize}").repeat(repeats)
    sections = [for_each_block.view(np.uint8), np.array(axes, AXIS_RECORD).view(np.uint8)]
    return Table(variant, blocks, np.concatenate(sections))


@lru_cache(maxsize=4096)
def parts_of(geometry: Geometry) -> tuple[Part, ...]:
    return tuple(_parts(geometry, geometry.axes, geometry.dst_start, geometry.src_start))


def _parts(
    geometry: Geometry, axes: Sequence[Axis], dst_start: int, src_start: int
) -> Iterator[Part]:
    elements = prod(axis.size for axis in axes)
    if elements < MAX_ELEMENTS:
        yield Part(dst_start, src_start, elements, *_tiling(geometry, axes, elements))
        return
    at, longest = max(enumerate(axes), key=lambda entry: entry[1].size)
    # At a power of two, so that the second part is aligned as well as the first.
    cut = 1 << ((longest.size - 1).bit_length() - 1)
    for start, size in ((0, cut), (cut, longest.size - cut)):
        yield from _parts(
            geometry,
            (*axes[:at], longest._replace(size=size), *axes[at + 1 :]),
            dst_start + start * longest.dst_stride,
            src_start + start * longest.src_stride,
        )


def _tiling(
    geometry: Geometry, axes: Sequence[Axis], elements: int
) -> tuple[int, tuple[AxisRecord, ...]]:
    """The number of blocks, and the axes by which each finds its tile."""
    if geometry.route in (Route.TRANSPOSED, Route.TRANSPOSED_PLANES):
        steps = [_steps(axis.size, tile) for axis, tile in zip(axes, geometry.tile, strict=True)]
        blocks = prod(steps) if geometry.route == Route.TRANSPOSED else steps[-1]
        return blocks, _axis_records(axes, geometry.tile)
    blocks = _steps(elements, geometry.tile[0])
    return blocks, () if geometry.route == Route.DENSE else _axis_records(axes, [1] * len(axes))


def _axis_records(axes: Sequence[Axis], tiles: Sequence[int]) -> tuple[AxisRecord, ...]:
    records: list[AxisRecord] = []
    for (size, *strides), tile in zip(axes, tiles, strict=True):
        steps = _steps(size, tile)
        shift = (steps - 1).bit_length()
        multiplier = (((1 << shift) - steps) << 32) // steps + 1
        is_last = len(records) + 1 == len(axes)
        records.append((*strides, size, steps, multiplier, shift, is_last, tile))
    return tuple(records)


def _steps(size: int, tile: int) -> int:
    return -(-size // tile)
