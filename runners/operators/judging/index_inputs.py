"""The seeded values of arrays that point into others: indices, and the offsets of sequences."""

import numpy as np
from numpy.typing import NDArray

from copyhunt.config.declaration import Indices
from copyhunt.model.case import ORDINARY

Integers = NDArray[np.int64]

PADDING_PATTERNS = ("unpadded", "all-padding")
OFFSET_PATTERNS = ("even", "single-tokens", "one-sequence")

_PADDED_SHARE = 0.25


def indices(
    rows: tuple[int, int], spec: Indices, count: int, pattern: str, random: np.random.Generator
) -> Integers:
    if spec.unique:
        values = random.choice(count, rows, replace=False)
    elif pattern == "ends":
        values = random.choice([0, count - 1], rows)
    else:
        values = random.integers(0, count - 1, rows, endpoint=True)
    if pattern == "constant":
        values[:] = values[:, :1]
    elif pattern == ORDINARY and not spec.unique:
        values[0, 0] = count - 1
    if spec.padding is not None and pattern == "all-padding":
        values[:] = spec.padding
    elif spec.padding is not None and pattern == ORDINARY:
        is_padding = random.random(rows) < _PADDED_SHARE
        if values.size > 2:  # one is live, and so is at least one that follows padding
            is_padding.flat[:3] = False, True, False
        values[is_padding] = spec.padding
    return values


def offsets(
    rows: tuple[int, int], total: int, pattern: str, random: np.random.Generator
) -> Integers:
    values = np.zeros(rows, np.int64)
    for row in values if rows[1] > 1 else ():
        row[1:] = np.cumsum(_lengths(rows[1] - 1, total, pattern, random))
    return values


def _lengths(count: int, total: int, pattern: str, random: np.random.Generator) -> Integers:
    if pattern == "even":
        return np.diff(np.arange(count + 1) * total // count)
    lengths = np.zeros(count, np.int64)
    if pattern == "single-tokens":  # as in decoding; what is left over is one prompt
        lengths[: min(count, total)] = 1
        lengths[0] += total - lengths.sum()
    elif pattern == "one-sequence":
        lengths[0] = total
    else:
        filled = count - (count > 1)  # one is surely empty
        cuts = np.sort(random.integers(0, total, filled - 1, endpoint=True))
        lengths[:filled] = np.diff(cuts, prepend=0, append=total)
        if count > 2:  # and is followed by another, which a loop that ends there would miss
            return np.insert(lengths[:filled], random.integers(filled), 0)
    return random.permutation(lengths)
