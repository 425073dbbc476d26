"""The bytes round a case's arrays, which no call may change."""

from bisect import bisect_right
from functools import cache

import numpy as np

from copyhunt.model.layout import Bytes, Layout
from copyhunt.model.report import Fault, Place

# Prime, so that values repeat at no distance that a wrong index is likely to be off by.
PERIOD = 65521
UNWRITTEN_BYTE = 0xFF  # which makes a NaN of any float


def canaries(size: int) -> Bytes:
    """Irregular bytes, so that copying one array's canary over another's is noticed."""
    return np.tile(_canary_period(), size // PERIOD + 1)[:size]


def stray_write(layout: Layout, position: int) -> Fault:
    message = "a byte that belongs to no output was overwritten"
    if not layout.sizes:
        return Fault("illegal_access", message, "write")
    after = bisect_right(layout.starts, position)
    neighbours = [n for n in (after - 1, after) if 0 <= n < len(layout.sizes)]
    places = [Place(position - layout.starts[n], layout.sizes[n]) for n in neighbours]
    nearest = min(places, key=lambda place: max(-place.offset, place.offset - place.buffer_size))
    return Fault("illegal_access", message, "write", place=nearest)


@cache
def _canary_period() -> Bytes:
    return np.random.default_rng(0).integers(1, 256, PERIOD, np.uint8)
