"""The sizes of axes and the shapes of lists at which kernels tend to go wrong."""

from collections.abc import Iterator

from copyhunt.config.declaration import Axis
from copyhunt.runners.operators.judging.arrangements import ORDINARY_SHAPES, Shape, cycled_shapes

_UNEVEN_TILES = (12, 24, 48, 96, 100, 192, 384, 768, 1000, 3000)
# Without a maximum, every power of two is tried up to the first, and then only a grid's limits.
_DENSE_UP_TO, _PAST_GRID_LIMITS = 1 << 12, ((1 << 16) + 1, (1 << 20) + 1)

# One past the tables that multi-tensor kernels pass as an argument.
_LIST_LENGTHS = (25, 37, 49, 65, 111, 129, 321, 449, 1100)
_LONG_LIST = 5000
_CHUNK = 1 << 16


def edge_sizes(axis: Axis) -> list[int]:
    """On either side of each vector width, warp, tile and power of two, and at the axis's ends."""
    if axis.one_of:
        return sorted(set(axis.one_of))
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
