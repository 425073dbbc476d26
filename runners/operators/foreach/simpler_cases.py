"""Simpler versions of one of the family's cases, the boldest first."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import takewhile

from copyhunt.model.case import ORDINARY, Array, OperatorCase
from copyhunt.runners.operators.foreach import scalars
from copyhunt.runners.operators.foreach.cases import CHUNK, FULL_TABLES, LAUNCH_BLOCKS
from copyhunt.runners.operators.foreach.causes import shared_traits
from copyhunt.runners.operators.foreach.editing import (
    build,
    lists_of,
    scalars_of,
    with_arrays,
    with_pattern,
    with_positions,
    with_scalars,
)
from copyhunt.runners.operators.foreach.overloads import Overload, leaders
from copyhunt.runners.operators.foreach.scalars import Number

_FEW = 8
# Trying a long list or a large tensor is slow, so only the likely limits are tried.
_COUNTS = sorted({2, 3, 5, 9, 17, 21, 25, 129, 257, 513, *(full + 1 for full in FULL_TABLES)})
_SIZES = (1, 2, 4, 5, 8, 33, 130, 513, 2049, CHUNK + 1, *(n * CHUNK + 1 for n in LAUNCH_BLOCKS))
_PLAINEST_DTYPES = ("float32", "int64")
_PLAINEST_SCALARS: tuple[Number, ...] = (2, 0.75)


def simpler_cases(
    case: OperatorCase, overloads: Sequence[Overload], *, vary_dtypes: bool
) -> Iterator[OperatorCase]:
    names = [argument.name for argument in case.arguments]
    yield from _shorter_lists(case)
    yield with_pattern(case, names, ORDINARY)
    yield with_arrays(case, names, lambda array: Array(array.dtype, array.shape))
    yield from _smaller_tensors(case)
    if vary_dtypes:
        yield from _plainer_dtypes(case)
    yield from _plainer_scalars(case)
    if vary_dtypes and not any(shared_traits(case)):
        yield from _in_leaders(case, overloads)


def _shorter_lists(case: OperatorCase) -> Iterator[OperatorCase]:
    count = min(len(argument.arrays) for argument in lists_of(case))
    for position in range(min(count, _FEW)) if count > 1 else ():
        yield with_positions(case, slice(position, position + 1))
    for shorter in (each for each in _COUNTS if each < count):
        yield with_positions(case, slice(shorter))
    if 2 < count <= _FEW:
        yield with_positions(case, slice(1, None))


def _smaller_tensors(case: OperatorCase) -> Iterator[OperatorCase]:
    lists = lists_of(case)
    names, first = [argument.name for argument in lists], lists[0].arrays
    if len(first) > _FEW:
        yield with_arrays(case, names, partial(_resized, 1))
        return
    for position, array in enumerate(first):
        for size in _SIZES:
            if size < array.elements or (size == 1 and not (array.elements and array.shape)):
                yield with_arrays(case, names, partial(_resized, size), position)
        if len(array.shape) == 2 and not array.strides and array.elements > 1:
            yield with_arrays(case, names, partial(replace, shape=(1, 1), strides=None), position)


def _resized(size: int, array: Array) -> Array:
    strides = array.strides if len(array.shape) == 1 else None
    return Array(array.dtype, (size,), strides, 0 if array.buffer else array.offset)


def _plainer_dtypes(case: OperatorCase) -> Iterator[OperatorCase]:
    for old in dict.fromkeys(array.dtype for array in case.arrays):
        for new in takewhile(old.__ne__, _PLAINEST_DTYPES):
            yield case.with_each_array(partial(_retyped, old, new))


def _retyped(old: str, new: str, array: Array) -> Array:
    return replace(array, dtype=new) if array.dtype == old else array


def _plainer_scalars(case: OperatorCase) -> Iterator[OperatorCase]:
    for argument in scalars_of(case)[:1]:
        numbers = scalars.decode(argument.constant)
        for plain in _PLAINEST_SCALARS:
            if numbers == [plain]:
                return
            yield with_scalars(case, [plain])
        if len(numbers) > 1:
            yield with_scalars(case, numbers[-1:])


def _in_leaders(case: OperatorCase, overloads: Sequence[Overload]) -> Iterator[OperatorCase]:
    """A fault that needs nothing special is in shared code if another operation shows it too."""
    first = leaders(overloads)
    signature = next((each.signature for each in overloads if each.name == case.operator), ())
    tensors = lists_of(case)[0]
    shapes = tuple(array.shape for array in tensors.arrays)
    for leader in (*list(first.values())[:1], first.get(signature)):
        if leader is None or leader.name == case.operator:
            return
        other = build(leader, shapes, tensors.arrays[0].dtype)
        yield replace(with_pattern(other, leader.named("tensors"), tensors.values), seed=case.seed)
