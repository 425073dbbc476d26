"""The casts of PyTorch's Tensor.copy_."""

from enum import IntEnum
from typing import Any

import numpy as np
from numpy.typing import NDArray

from copyhunt.model.dtypes import Parts, is_integer, part_count, part_dtype

_E4M3FN_LARGEST = 448


class Leeway(IntEnum):
    """What is accepted besides the expected bits."""

    NONE = 0
    ANY_NAN = 1
    ONE = 2  # a bool copied to a bool may keep its byte or become 1
    ANYTHING = 3


def cast(
    parts: Parts, src: str, dst: str, *, negate: bool = False, conjugate: bool = False
) -> tuple[Parts, NDArray[np.uint8]]:
    """Returns new parts, and the leeway of each."""
    conjugate = conjugate and part_count(dst) == 2
    if src == dst and not (negate or conjugate):
        leeway = parts > 1 if src == "bool" else np.zeros(parts.shape, bool)
        return parts.copy(), leeway * np.uint8(Leeway.ONE)
    with np.errstate(all="ignore"):
        result, leeway = _convert(parts, src, dst)
        if negate and dst != "bool":
            result = -result
        if conjugate:
            result[..., 1] = -result[..., 1]
    return result, leeway


def _convert(parts: Parts, src: str, dst: str) -> tuple[Parts, NDArray[np.uint8]]:
    if src == "bool":
        parts = (parts != 0).view(np.uint8)
    elif not is_integer(src) and parts.itemsize < 4:
        parts = parts.astype(np.float32)  # exact
    if dst == "bool":
        parts = (parts != 0).any(axis=-1, keepdims=True)
    elif part_count(dst) > part_count(src):
        parts = np.concatenate([parts, np.zeros_like(parts)], axis=-1)
    else:
        parts = parts[..., : part_count(dst)]

    wanted = part_dtype(dst)
    if not is_integer(dst):
        return _to_float(parts, wanted)
    if parts.dtype.kind == "f":
        return _truncate(parts, wanted)
    return parts.astype(wanted), np.zeros(parts.shape, np.uint8)


def _truncate(parts: Parts, wanted: np.dtype[Any]) -> tuple[Parts, NDArray[np.uint8]]:
    through = np.dtype(np.int64) if wanted == np.uint8 else wanted
    whole, limits = np.trunc(parts.astype(np.float64)), np.iinfo(through)
    defined = (whole >= float(limits.min)) & (whole < float(limits.max + 1))
    result = np.where(defined, whole, 0).astype(through).astype(wanted)
    return result, ~defined * np.uint8(Leeway.ANYTHING)


def _to_float(parts: Parts, wanted: np.dtype[Any]) -> tuple[Parts, NDArray[np.uint8]]:
    if wanted.itemsize < 4:
        parts = parts.astype(np.float32, copy=False)  # PyTorch rounds twice
    result = parts.astype(wanted)
    is_nan = np.isnan(result)
    if wanted.name == "float8_e4m3fn":  # overflow saturates from PyTorch 2.12, and was NaN before
        overflowed = is_nan & ~np.isnan(parts)
        result[overflowed] = np.copysign(_E4M3FN_LARGEST, parts[overflowed]).astype(wanted)
    return result, is_nan * np.uint8(Leeway.ANY_NAN)
