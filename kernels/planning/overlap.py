"""Exact answers to "do these views share a byte?"."""

from functools import lru_cache
from types import SimpleNamespace
from typing import Any

import numpy as np

from ..arrays.view import View

# NumPy's solver is exponential at worst. Past this many steps we assume an overlap.
_MAX_WORK = 100_000


@lru_cache(maxsize=4096)
def reach(shape: tuple[int, ...], strides: tuple[int, ...], itemsize: int) -> tuple[int, int]:
    """Offsets of a non-empty view's first byte, and of the byte after its last."""
    steps = [(size - 1) * stride for size, stride in zip(shape, strides, strict=True)]
    return sum(s for s in steps if s < 0), sum(s for s in steps if s > 0) + itemsize


def span(view: View) -> tuple[int, int]:
    before, after = reach(view.shape, view.strides, view.dtype.size)
    return view.address + before, view.address + after


def share_memory(a: View, b: View) -> bool:
    (a_start, a_end), (b_start, b_end) = span(a), span(b)
    if a_end <= b_start or b_end <= a_start:
        return False
    return _solve(*(_outline(v.address, v.shape, v.strides, v.dtype.size) for v in (a, b)))


@lru_cache(maxsize=4096)
def overlaps_itself(shape: tuple[int, ...], strides: tuple[int, ...], itemsize: int) -> bool:
    if 0 in shape:
        return False
    axes = sorted((abs(stride), n) for n, stride in zip(shape, strides, strict=True) if n > 1)
    covered = itemsize
    for stride, size in axes:
        if stride < covered:
            break
        covered += stride * (size - 1)
    else:
        return False  # each axis steps over all the faster ones

    # Two elements that collide first differ on some axis. Shifting both, one has index 0 there.
    steps, sizes = zip(*axes, strict=True)
    rest = _outline(1 << 12, sizes, steps, itemsize)
    for _ in axes:
        if _solve(rest[:1], rest[1:]):
            return True
        rest = rest[0, ...]
    return False


def _outline(address: int, shape: tuple[int, ...], strides: tuple[int, ...], itemsize: int) -> Any:
    """A NumPy array over memory that may be on a GPU. Its elements must never be read."""
    interface = {
        "version": 3,
        "data": (address, True),
        "shape": shape,
        "strides": strides,
        "typestr": f"|S{itemsize}",  # NumPy 2.1.0 crashes on a bare V
    }
    return np.asarray(SimpleNamespace(__array_interface__=interface))


def _solve(a: Any, b: Any) -> bool:
    try:
        return bool(np.shares_memory(a, b, max_work=_MAX_WORK))  # type: ignore[arg-type]
    except np.exceptions.TooHardError:
        return True
