"""Makes the values of a recorded call again: the very ones if they were kept, or else the like."""

import numpy as np

from copyhunt.config.recorded_calls import RecordedArray, RecordedCall, Summary
from copyhunt.model.dtypes import is_integer, numpy_dtype
from copyhunt.runners.operators.canaries import UNWRITTEN_BYTE
from copyhunt.runners.operators.judging.inputs import Values, normal_values

_STANDARD_NORMAL = Summary(-1, 1, is_normal=True)


def similar_values(call: RecordedCall, seed: int) -> list[Values]:
    """A seed other than 0 changes the floats. Integers may point into one another, so they stay."""
    filled = []
    for position, argument in enumerate(call.arguments):
        for number, array in enumerate(argument.arrays):
            dtype = numpy_dtype(array.dtype)
            if argument.role == "out" and array.dtype != "bool":
                size = array.array.elements * dtype.itemsize
                filled.append(
                    np.full(size, UNWRITTEN_BYTE, np.uint8).view(dtype).reshape(array.shape)
                )
                continue
            own_seed = 0 if is_integer(array.dtype) else seed
            values = _values(array, np.random.default_rng([own_seed, position, number]))
            if array.values is not None and own_seed:
                values = values[::-1]
            filled.append(np.ascontiguousarray(values).astype(dtype).reshape(array.shape))
    return filled


def _values(array: RecordedArray, random: np.random.Generator) -> Values:
    if array.values is not None:
        words = array.values.split()
        if is_integer(array.dtype):
            return np.array([int(word) for word in words], numpy_dtype(array.dtype))
        return np.array([float(word) for word in words])
    like, count = array.like or _STANDARD_NORMAL, array.array.elements
    if not count:
        return np.empty(0)
    rows = (-1, array.shape[-1] if array.shape else 1)
    values = _drawn(like, count, array.dtype, random).reshape(rows)
    if like.rows == "sorted":
        values = np.sort(values)
        values[:, 0], values[:, -1] = like.low, like.high
    if like.special is not None:
        is_special = random.random(values.shape) < like.share
        is_special[:, 0] &= values.shape[1] == 1  # a row of nothing else has no softmax
        values[is_special] = float(like.special)
    if like.rows.endswith("probabilities"):
        shifted = values - values.max(1, keepdims=True)
        values = shifted - np.log(np.exp(shifted).sum(1, keepdims=True))
    return np.asarray(np.exp(values) if like.rows == "probabilities" else values)


def _drawn(like: Summary, count: int, dtype: str, random: np.random.Generator) -> Values:
    if like.is_whole:
        lowest, choices = int(like.low), min(int(like.high) - int(like.low) + 1, 1 << 62)
        if like.rows == "unique" and count <= choices:
            return lowest + random.choice(choices, count, replace=False)
        whole = lowest + random.integers(choices, size=count)
        return whole if is_integer(dtype) else whole.astype(float)
    if not like.is_normal:
        return random.uniform(like.low, like.high, count)
    normal = normal_values(
        random, (count,), dtype if "64" in dtype or "complex" in dtype else "float32"
    )
    return np.asarray(normal * ((like.high - like.low) / 2) + (like.high + like.low) / 2)
