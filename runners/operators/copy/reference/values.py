"""The values that sources are filled with."""

from functools import cache, lru_cache

import numpy as np

from copyhunt.model.case import ITEMSIZES, Array
from copyhunt.model.dtypes import Parts, is_integer, part_count, part_dtype
from copyhunt.runners.operators.canaries import PERIOD
from copyhunt.runners.operators.copy.reference.casts import cast

# An array of at least this many elements starts with its dtype's edge values.
EDGE_COUNT = 256


def source_values(array: Array, dst_dtype: str, seed: int, number: int) -> Parts:
    """The parts of the `number`th source of a case, in the array's shape."""
    count = part_count(array.dtype)
    if array.fill is not None:
        element = np.frombuffer(bytes.fromhex(array.fill), part_dtype(array.dtype))
        return np.broadcast_to(element, (*array.shape, count))
    values = ordinary_values(array.dtype, dst_dtype, seed, array.elements, start=number * 7919)
    if array.elements >= EDGE_COUNT:
        values[:EDGE_COUNT] = edge_values(array.dtype)
    return values.reshape(*array.shape, count)


def ordinary_values(src: str, dst: str, seed: int, elements: int, start: int = 0) -> Parts:
    """Varied values whose cast to `dst` has exactly one right result."""
    unsigned = dst.startswith("uint") or src.startswith("uint") or src == "bool"
    pattern = _pattern(src, unsigned, dst == "bool", seed)
    period = pattern.take(np.arange(start, start + min(elements, PERIOD)), axis=0, mode="wrap")
    return np.tile(period, (elements // PERIOD + 1, 1))[:elements]


@lru_cache(maxsize=128)
def _pattern(dtype: str, unsigned: bool, with_zeros: bool, seed: int) -> Parts:
    random = np.random.default_rng([seed, list(ITEMSIZES).index(dtype)])
    values = random.uniform(1, 100, (PERIOD, 2))
    if not unsigned:
        values *= random.choice([-1, 1], values.shape)
    if with_zeros or dtype == "bool":
        values *= random.integers(0, 2, (PERIOD, 1))
    return cast(values, "complex128", dtype)[0]


@cache
def edge_values(dtype: str) -> Parts:
    if ITEMSIZES[dtype] == 1:  # every byte; for bool, that includes those other than 0 and 1
        return np.arange(EDGE_COUNT, dtype=np.uint8).view(part_dtype(dtype)).reshape(-1, 1)
    if is_integer(dtype):
        return np.resize(_integer_edges().astype(part_dtype(dtype)), (EDGE_COUNT, 1))
    reals = _float_edges(part_dtype(dtype).name)
    if part_count(dtype) == 1:
        return np.resize(reals, (EDGE_COUNT, 1))
    zeros = np.zeros_like(reals)
    imaginary_only = np.stack([zeros, reals], axis=1)
    mixed = np.stack([reals, np.roll(reals, 5)], axis=1)
    return np.resize(np.concatenate([mixed, imaginary_only]), (EDGE_COUNT, 2))


def _integer_edges() -> Parts:
    powers = (7, 8, 11, 15, 16, 24, 31, 32, 53, 63)
    values = [0, 1, 2, 3, 17, 19, 448, 464, 465, 2051, 57344, 61440, 65504, 65519, 65520]
    values += [(1 << power) + step for power in powers for step in (-1, 0, 1)]
    # Just above a tie of bfloat16, then of float32: rounding twice and once then disagree.
    values += [(1 << 30) + (1 << 22) + 1, (1 << 60) + (1 << 52) + 1, (1 << 60) + (1 << 36) + 1]
    return np.array([sign * value % (1 << 64) for value in values for sign in (1, -1)], np.uint64)


def _float_edges(dtype: str) -> Parts:
    small = [0, 1, 3.14, 0.5, 1.5, 2.5, 0.1, 0.999, 127.9, 128, 255.9, 256, 300]
    limits = [240, 247, 248, 448, 464, 465, 32767, 57344, 61440, 65504, 65519, 65520]
    large = [2.0**24 + 1, 2.0**31, 3e9, 2.0**32, 2.0**53 + 2, 2.0**62, 1e19, 3.4e38, 1e300, np.inf]
    # For each narrow float: a tie that rounds down, one that rounds up, and just above a tie.
    ties = [1 + 2.0**-bits * k for bits in (3, 4, 8, 11, 24) for k in (1, 3, 1 + 2.0**-26)]
    subnormals = [2.0**-e for e in (9, 10, 16, 17, 24, 25, 126, 133, 149)] + [3e-8, 1e-40, 5e-324]
    magnitudes = np.array([*small, *limits, *large, *ties, *subnormals])
    values = np.stack([magnitudes, -magnitudes], axis=1).reshape(-1, 1)
    finite = cast(values, "float64", dtype)[0].ravel()
    bits = np.dtype(f"u{finite.itemsize}")
    infinity = int(np.array([np.inf], finite.dtype).view(bits)[0])
    quiet = int(np.array([np.nan], finite.dtype).view(bits)[0])
    # A NaN with only its lowest bit set turns into infinity if it is cut short.
    nans = np.array([quiet, infinity + 1, np.iinfo(bits).max], bits).view(finite.dtype)
    return np.concatenate([finite, nans])
