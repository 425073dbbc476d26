"""The seeded values of a declared operator's arrays."""

from collections.abc import Callable, Mapping
from functools import cache
from math import prod
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from copyhunt.config.declaration import ArraySpec, Declaration, Indices, Offsets, Range, range_of
from copyhunt.config.size_expressions import size_at
from copyhunt.model.case import ORDINARY, Array, OperatorCase
from copyhunt.model.dtypes import is_integer, numpy_dtype
from copyhunt.runners.operators.canaries import UNWRITTEN_BYTE
from copyhunt.runners.operators.judging.index_inputs import (
    OFFSET_PATTERNS,
    PADDING_PATTERNS,
    indices,
    offsets,
)

Values = NDArray[Any]
_Pattern = Callable[[Values, np.random.Generator, str], Values]

_MOST_DRAWN = 1 << 14  # a larger array is cut from a pool, which is quicker
_POOL_LENGTH = 1_000_003  # prime, so that no two rows are alike where an array repeats it
_SMALL_INTEGER = 100
# A mean that leaves few of the dtype's digits for the spread, but still some.
_OFFSETS = {"float64": 1e7, "float32": 4e3, "float16": 30.0, "bfloat16": 10.0}


def _offset(values: Values, _: np.random.Generator, dtype: str) -> Values:
    return values + _OFFSETS.get(dtype, 2.0)


def _offset_rows(values: Values, _: np.random.Generator, dtype: str) -> Values:
    values[0::2] += _OFFSETS.get(dtype, 2.0)
    values[1::2] -= _OFFSETS.get(dtype, 2.0)
    return values


def _constant(values: Values, *_: object) -> Values:
    """Halves, which any order of summation adds without rounding."""
    return np.broadcast_to(
        np.copysign(np.ceil(np.abs(values[:, :1]) * 4) / 2, values[:, :1]), values.shape
    )


def _zeros(values: Values, random: np.random.Generator, _: str) -> Values:
    values[random.random(values.shape) < 0.3] *= 0  # which keeps the sign
    values[1:2] *= 0
    return values


def _masked(values: Values, *_: object) -> Values:
    """As the logits of attention are."""
    values[0::3, values.shape[1] // 2 + 1 :] = -np.inf
    values[1::3, : values.shape[1] // 2] = -np.inf
    return values


def _infinite(values: Values, random: np.random.Generator, _: str) -> Values:
    values[0::2, random.integers(values.shape[1])] = np.inf
    return values


def _nan(values: Values, random: np.random.Generator, _: str) -> Values:
    """Only one, so that most results must not be NaN."""
    values.flat[random.integers(values.size)] = np.nan
    return values


# Each changes rows of normally distributed values. A case shrinks towards the first.
_FLOAT_PATTERNS: dict[str, _Pattern] = {
    "negative": lambda values, *_: -np.abs(values) - 0.125,
    "large": lambda values, *_: values * 100,
    "offset": _offset,
    "offset-rows": _offset_rows,
    "huge": lambda values, *_: values * 1e5,
    "tiny": lambda values, _, dtype: values * (1e-2 if dtype == "float16" else 1e-4),
    "constant": _constant,
    "zeros": _zeros,
    "masked": _masked,
    "infinite": _infinite,
    "nan": _nan,
}
# At the others, a derivative is often not defined.
_BACKWARD_PATTERNS = ("large", "offset", "tiny", "constant")
_FLOAT8_PATTERNS = ("negative", "constant", "zeros")


def patterns_for(spec: ArraySpec, dtype: str, backward: bool) -> list[str]:
    """Besides the ordinary one."""
    if spec.role in ("out", "workspace"):
        return []
    if isinstance(spec.values, Offsets):
        return list(OFFSET_PATTERNS)
    is_padded = isinstance(spec.values, Indices) and spec.values.padding is not None
    of_padding = list(PADDING_PATTERNS) if is_padded else []
    if spec.is_unique:
        return of_padding
    if spec.values or dtype == "bool":
        patterns = ["constant", "ends"]
    elif is_integer(dtype):
        patterns = ["negative", "huge", "constant"]
    elif dtype.startswith(("float8", "complex")):
        patterns = list(_FLOAT8_PATTERNS)
    else:
        patterns = [name for name in _FLOAT_PATTERNS if (name, dtype) != ("huge", "float16")]
    return [name for name in patterns if name in _BACKWARD_PATTERNS or not backward] + of_padding


def input_values(
    declaration: Declaration, case: OperatorCase, sizes: dict[str, int]
) -> list[Values]:
    """One contiguous array for each of the case's. `sizes` has its axes."""
    filled = []
    for position, (spec, argument) in enumerate(zip(declaration.args, case.arguments, strict=True)):
        if isinstance(spec, ArraySpec):
            random = np.random.default_rng([case.seed, position, case.bytes_moved])
            for array in argument.arrays:
                values = array_values(spec, array, argument.values, sizes, random, case.seed)
                if array.strides and array.strides[0] == 0:
                    values[:] = values[0]
                filled.append(values)
    return filled


def normal_values(random: np.random.Generator, shape: tuple[int, ...], dtype: str) -> Values:
    if prod(shape) <= _MOST_DRAWN:
        return _drawn(random, prod(shape), dtype).reshape(shape)
    start, pool = int(random.integers(_POOL_LENGTH)), _pool_twice(dtype)
    return np.resize(pool[start : start + min(prod(shape), _POOL_LENGTH)], shape)


def _drawn(random: np.random.Generator, count: int, dtype: str) -> Values:
    values: Values = random.standard_normal(count)
    if dtype.startswith("complex"):
        values = values + 1j * random.standard_normal(count)
    return values.astype(numpy_dtype(dtype))


@cache
def _pool_twice(dtype: str) -> Values:
    return np.tile(_drawn(np.random.default_rng(0), _POOL_LENGTH, dtype), 2)


def array_values(
    spec: ArraySpec,
    array: Array,
    pattern: str,
    sizes: dict[str, int],
    random: np.random.Generator,
    seed_of_places: int,
) -> Values:
    """Arrays of one shape and `seed_of_places` have their special values at the same places."""
    dtype = numpy_dtype(array.dtype)
    if not array.elements:
        return np.empty(array.shape, dtype)
    rows = (array.elements // array.shape[-1], array.shape[-1]) if array.shape else (1, 1)
    if spec.role == "out" and array.dtype != "bool":
        values = np.full(array.elements * array.itemsize, UNWRITTEN_BYTE, np.uint8).view(dtype)
    elif isinstance(spec.values, Indices):
        values = indices(rows, spec.values, size_at(spec.values.below, sizes), pattern, random)
    elif isinstance(spec.values, Offsets):
        values = offsets(rows, size_at(spec.values.offsets, sizes), pattern, random)
    elif isinstance(spec.values, str):
        values = _probabilities(rows, pattern, random, spec.values == "log_probabilities")
    elif is_integer(array.dtype):
        values = _integers(rows, array.dtype, spec.values, pattern, random)
    elif spec.values:
        values = _within(rows, array.dtype, spec.values, pattern, random)
    elif pattern == ORDINARY:
        values = normal_values(random, rows, array.dtype)
    else:
        drawn = normal_values(random, rows, "float64")
        values = _FLOAT_PATTERNS[pattern](drawn, np.random.default_rng(seed_of_places), array.dtype)
    return values.astype(dtype, order="C", copy=not values.flags.writeable).reshape(array.shape)


def _integers(
    rows: tuple[int, int],
    dtype: str,
    limits: Range | None,
    pattern: str,
    random: np.random.Generator,
) -> Values:
    lowest, highest = range_of(dtype, limits)
    if limits is None:
        # Huge ones have more digits than a float of their size, and leave room for a short sum.
        reach = max(highest >> 6, min(highest, 1 << 12)) if pattern == "huge" else _SMALL_INTEGER
        lowest, highest = max(lowest, -reach), min(highest, reach)
    if pattern == "negative" and lowest < 0:
        highest = -1
    if pattern == "ends":
        return random.choice(np.array([lowest, highest], dtype), rows)
    values: Values = random.integers(lowest, highest, rows, np.dtype(dtype), endpoint=True)
    return np.broadcast_to(values[:, :1], rows) if pattern == "constant" else values


def _within(
    rows: tuple[int, int], dtype: str, limits: Range, pattern: str, random: np.random.Generator
) -> Values:
    lowest, highest = range_of(dtype, limits)
    if pattern == "ends":
        return random.choice([lowest, highest], rows)
    values = random.uniform(lowest, highest, rows)
    return np.broadcast_to(values[:, :1], rows) if pattern == "constant" else values


def _probabilities(
    rows: tuple[int, int], pattern: str, random: np.random.Generator, as_logarithms: bool
) -> Values:
    weights = np.ones(rows) if pattern == "constant" else np.exp(random.standard_normal(rows))
    if pattern == "ends":
        weights[weights < np.median(weights, axis=1, keepdims=True)] = 0
    shares: Values = weights / weights.sum(axis=1, keepdims=True)
    with np.errstate(divide="ignore"):
        return np.log(shares) if as_logarithms else shares


class Inputs(NamedTuple):
    arrays: list[Values]  # one for each of the case's
    upstream: dict[int, Values]  # by the position of a result; the first run fills it
    constants: Mapping[str, Any] = {}  # that stand in place of the case's
    is_wide: bool = False  # its floats have been widened to 64 bits
