"""How an argument lies in memory, and the shapes of the arrays in a list."""

from dataclasses import replace
from itertools import cycle, islice
from math import prod

from copyhunt.model.case import Array, strides_in_order

Shape = tuple[int, ...]
_ROW_PADDING = 3
_FUSED_ARRAYS = 3  # q, k and v

ORDINARY_SHAPES: tuple[Shape, ...] = ((5, 37), (130,), (3, 4, 7))


def arranged(dtype: str, shape: Shape, arrangement: str | None) -> Array:
    if arrangement is None or not prod(shape):
        return Array(dtype, shape)
    if arrangement == "unaligned":
        return Array(dtype, shape, offset=1)
    order = tuple(range(len(shape)))
    dense = strides = strides_in_order(shape, order)
    if arrangement == "stepped":
        strides = tuple(2 * step for step in dense)
    elif arrangement == "broadcast" and shape:
        strides = (0, *dense[1:])
    elif arrangement == "sliced" and len(shape) > 1:
        strides = strides_in_order((*shape[:-1], shape[-1] + _ROW_PADDING), order)
    elif arrangement == "fused" and len(shape) > 1:
        outer = max(1, len(shape) - 2)  # the heads of one token stay together
        strides = (*(_FUSED_ARRAYS * step for step in dense[:outer]), *dense[outer:])
    elif arrangement == "transposed" and len(shape) > 1:
        strides = strides_in_order(shape, _last_two_swapped(order))
    return Array(dtype, shape, None if strides == dense else strides)


def column_major(dtype: str, shape: Shape, arrangement: str | None) -> Array:
    """The transpose of an array that has this arrangement."""
    rows = arranged(dtype, _last_two_swapped(shape), arrangement)
    strides = _last_two_swapped(rows.steps) if prod(shape) else None
    return replace(rows, shape=shape, strides=strides)


def _last_two_swapped(items: tuple[int, ...]) -> tuple[int, ...]:
    return (*items[:-2], items[-1], items[-2])


def timed_shapes(elements: int) -> tuple[Shape, ...]:
    """Like a model's parameters: each weight matrix is followed by its small bias."""
    layers, width = 16, 256
    return ((max(1, elements // layers // width), width), (width,)) * layers


def cycled_shapes(lengths: tuple[int, ...], count: int) -> tuple[Shape, ...]:
    return tuple((length,) for length in islice(cycle(lengths), count))
