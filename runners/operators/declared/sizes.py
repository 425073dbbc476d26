"""The sizes of axes and the shapes of lists at which kernels tend to go wrong."""

from collections.abc import Iterator
from itertools import cycle, islice

from copyhunt.config.declaration import Axis, Declaration
from copyhunt.runners.operators.declared.variant import Shape

_ROW = 37  # more than a warp, and a multiple of no vector's width
_OTHERS = (5, 7, 6, 4)  # they differ, so that two axes cannot be confused unnoticed
_UNEVEN_TILES = (12, 24, 48, 96, 100, 192, 384, 768, 1000, 3000)
# Without a maximum, every power of two is tried up to the first, and then only a grid's limits.
_DENSE_UP_TO, _PAST_GRID_LIMITS = 1 << 12, ((1 << 16) + 1, (1 << 20) + 1)

ORDINARY_SHAPES: tuple[Shape, ...] = ((5, 37), (130,), (3, 4, 7))
# One past the tables that multi-tensor kernels pass as an argument.
_LIST_LENGTHS = (25, 37, 49, 65, 111, 129, 321, 449, 1100)
_LONG_LIST = 5000
_CHUNK = 1 << 16


def ordinary_sizes(declaration: Declaration, row: int = _ROW) -> dict[str, int]:
    sizes = dict(zip(declaration.axes, cycle(_OTHERS), strict=False))
    if len(sizes) > len(_OTHERS):
        sizes = dict(zip(sizes, cycle((2, 3)), strict=False))
    sizes |= dict.fromkeys(declaration.main_array.axes[-1:], row)
    return {name: declaration.axes[name].nearest(size) for name, size in sizes.items()}


def edge_sizes(axis: Axis) -> list[int]:
    """On either side of each vector width, warp, tile and power of two, and at the axis's ends."""
    top = _DENSE_UP_TO if axis.max is None else axis.max
    powers = [1 << exponent for exponent in range(top.bit_length())]
    edges = [0, *powers, axis.min, *([top] if axis.max else [])]
    sizes = {axis.nearest(edge) + step * axis.multiple_of for edge in edges for step in (-1, 0, 1)}
    sizes |= {axis.nearest(size) for size in (*_UNEVEN_TILES, *_PAST_GRID_LIMITS)}
    return sorted(filter(axis.allows, sizes))


def list_shapes(*, is_thorough: bool) -> Iterator[tuple[str, tuple[Shape, ...]]]:
    for size in edge_sizes(Axis(max=2 * _CHUNK + 1)):
        yield f"length={size}", ((3,), (size,), (5,))
    yield "one", ((130,),)
    yield "scalars", ((), (9,), ())
    yield "empty-first", ((0,), (0, 3), *ORDINARY_SHAPES)
    yield "empty-last", (*ORDINARY_SHAPES, (0,))
    yield "all-empty", ((0,), (0,))
    yield "many-chunks", ((7,), (33 * _CHUNK + 1,), (9,))
    for length in (*_LIST_LENGTHS, *([_LONG_LIST] if is_thorough else [])):
        yield f"count={length}", cycled_shapes((1, 7, 64, 33, 258), length)
        yield f"count={length},empties", (*cycled_shapes((5, 0, 33, 0, 0, 64, 1), length - 1), (0,))


def timed_shapes(elements: int) -> tuple[Shape, ...]:
    """Like a model's parameters: each weight matrix is followed by its small bias."""
    layers, width = 16, 256
    return ((max(1, elements // layers // width), width), (width,)) * layers


def cycled_shapes(lengths: tuple[int, ...], count: int) -> tuple[Shape, ...]:
    return tuple((length,) for length in islice(cycle(lengths), count))
